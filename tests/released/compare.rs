//! Shared by the tests of the program and those of the library.

use serde_json::Value;

/// Asserts that `now` has all that `then` has. A null stands for any value.
#[track_caller]
pub fn assert_only_grew(then: &Value, now: &Value, path: &str) {
    match then {
        Value::Null => {}
        Value::Object(fields) => {
            for (key, value) in fields {
                let found = now
                    .get(key)
                    .unwrap_or_else(|| panic!("{path}.{key} is gone"));
                assert_only_grew(value, found, &format!("{path}.{key}"));
            }
        }
        Value::Array(items) => {
            assert_eq!(Some(items.len()), now.as_array().map(Vec::len), "{path}");
            for (index, item) in items.iter().enumerate() {
                assert_only_grew(item, &now[index], &format!("{path}[{index}]"));
            }
        }
        scalar => assert_eq!(scalar, now, "{path}"),
    }
}
