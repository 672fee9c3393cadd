//! One JSON 6902 operation, in kind's dialect: an index may count back from the end.

use crate::base::diagnostic::{Origin, Traced, quoted};
use crate::base::limits;
use crate::base::yaml::{Size, Value, ValueKind};

/// Moving this many items of a list costs about as much as copying one value.
const SHIFTS_PER_VALUE: usize = 128;

/// Applies one operation in place, so that each value keeps its origin. Returns the work done
/// beyond the operation's own size, or the reason why kind fails on it.
pub(super) fn apply(tree: &mut Value, operation: &Value) -> Result<Size, String> {
    let path = Pointer::read(operation, "path")?;
    let value = || {
        operation
            .get("value")
            .cloned()
            .unwrap_or(Value::new(ValueKind::Null, operation.origin))
    };
    match operation.str_at(&["op"]).unwrap_or_default() {
        "add" => path.add(tree, value()),
        "remove" => path.remove(tree).map(|(_, work)| work),
        "replace" => {
            path.check_depth(&value())?;
            *path.find(tree, path.keys.len())? = value();
            Ok(Size::default())
        }
        "move" => {
            let (moved, work) = Pointer::read(operation, "from")?.remove(tree)?;
            Ok(Size::of(&moved).plus(work).plus(path.add(tree, moved)?))
        }
        "copy" => {
            let from = Pointer::read(operation, "from")?;
            let copy = from.find(tree, from.keys.len())?.clone();
            Ok(Size::of(&copy).plus(path.add(tree, copy)?))
        }
        "test" => {
            path.find(tree, path.keys.len().saturating_sub(1))?;
            let found = path
                .find(tree, path.keys.len())
                .map_or(Value::default(), |found| found.clone());
            if found.means_the_same_as(&value()) {
                Ok(Size::of(&found))
            } else {
                Err("the value differs".into())
            }
        }
        other => Err(format!("there is no `op` {}", quoted(other))),
    }
}

struct Pointer {
    keys: Vec<String>,
    origin: Origin,
}

impl Pointer {
    fn read(operation: &Value, field: &str) -> Result<Self, String> {
        let pointer = operation
            .get(field)
            .ok_or_else(|| format!("it has no `{field}`"))?;
        let text = pointer
            .as_str()
            .filter(|text| text.is_empty() || text.starts_with('/'));
        let text = text.ok_or_else(|| format!("its `{field}` does not start with `/`"))?;
        let keys = text
            .split('/')
            .skip(1)
            .map(|key| key.replace("~1", "/").replace("~0", "~"));
        Ok(Self {
            keys: keys.take(2 * limits::DEPTH + 1).collect(),
            origin: pointer.origin,
        })
    }

    /// Returns the value that the first `count` keys lead to.
    fn find<'t>(&self, tree: &'t mut Value, count: usize) -> Result<&'t mut Value, String> {
        let mut value = tree;
        for (depth, key) in self.keys.iter().enumerate().take(count) {
            if value.is_null() {
                return Err(self.missing(depth));
            }
            let child = match &mut value.value {
                ValueKind::Map(map) => map.get_mut(key.as_str()),
                ValueKind::List(items) => {
                    index(key, items.len()).and_then(|index| items.get_mut(index))
                }
                _ => None,
            };
            value = child.ok_or_else(|| self.missing(depth + 1))?;
        }
        Ok(value)
    }

    fn add(&self, tree: &mut Value, value: Value) -> Result<Size, String> {
        self.check_depth(&value)?;
        let (key, parents) = self.keys.split_last().ok_or("its `path` is empty")?;
        match &mut self.find(tree, parents.len())?.value {
            ValueKind::Map(map) => {
                map.swap_remove(key.as_str());
                map.insert(Traced::new(key.clone(), self.origin), value);
                Ok(Size::default())
            }
            ValueKind::List(items) => {
                let at = if key == "-" {
                    Some(items.len())
                } else {
                    index(key, items.len() + 1)
                };
                let at = at.ok_or_else(|| self.missing(self.keys.len()))?;
                items.insert(at, value);
                Ok(shift_cost(items.len() - at))
            }
            _ => Err(self.missing(parents.len())),
        }
    }

    fn remove(&self, tree: &mut Value) -> Result<(Value, Size), String> {
        let (key, parents) = self.keys.split_last().ok_or("its `path` is empty")?;
        let removed = match &mut self.find(tree, parents.len())?.value {
            ValueKind::Map(map) => map
                .swap_remove(key.as_str())
                .map(|value| (value, Size::default())),
            ValueKind::List(items) => {
                index(key, items.len()).map(|at| (items.remove(at), shift_cost(items.len() - at)))
            }
            _ => return Err(self.missing(parents.len())),
        };
        removed.ok_or_else(|| self.missing(self.keys.len()))
    }

    fn check_depth(&self, value: &Value) -> Result<(), String> {
        if self.keys.len() + height(value) > 2 * limits::DEPTH {
            return Err("the result is nested too deeply".into());
        }
        Ok(())
    }

    fn missing(&self, count: usize) -> String {
        let path: String = self
            .keys
            .iter()
            .take(count)
            .flat_map(|key| ["/", key])
            .collect();
        format!("there is no {}", quoted(&path))
    }
}

/// Parses an index into a list of `count` items, where -1 is the last.
fn index(key: &str, count: usize) -> Option<usize> {
    let number: isize = key.parse().ok()?;
    let place = if number < 0 {
        count.checked_add_signed(number)?
    } else {
        number.unsigned_abs()
    };
    if place < count { Some(place) } else { None }
}

fn shift_cost(items: usize) -> Size {
    Size {
        values: items / SHIFTS_PER_VALUE,
        bytes: 0,
    }
}

fn height(value: &Value) -> usize {
    let children = value
        .items()
        .iter()
        .chain(value.entries().map(|(_, child)| child));
    children.map(height).max().unwrap_or(0) + 1
}
