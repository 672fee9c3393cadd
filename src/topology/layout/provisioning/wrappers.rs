//! Recognises programs such as `sudo` that only run the rest of their command line. A command
//! means the same without one in front, so an empty variable may leave it out.

use crate::base::yaml::Value;

struct Wrapper {
    name: &'static str,
    /// The letters of the short flags that take a value.
    short_flags: &'static str,
    /// The long flags that take a value.
    long_flags: &'static [&'static str],
    /// The number of arguments before the wrapped program, such as the duration of `timeout`.
    operands: usize,
}

const fn wrapper(
    name: &'static str,
    short_flags: &'static str,
    long_flags: &'static [&'static str],
    operands: usize,
) -> Wrapper {
    Wrapper {
        name,
        short_flags,
        long_flags,
        operands,
    }
}

static WRAPPERS: [Wrapper; 7] = [
    wrapper(
        "sudo",
        "CDRTUghprtu",
        &["chdir", "group", "prompt", "user"],
        0,
    ),
    wrapper("doas", "Cau", &[], 0),
    wrapper("env", "Cu", &["chdir", "unset"], 0),
    wrapper("nice", "n", &["adjustment"], 0),
    wrapper("nohup", "", &[], 0),
    wrapper("time", "fo", &["format", "output"], 0),
    wrapper("timeout", "ks", &["kill-after", "signal"], 1),
];

impl Wrapper {
    /// Whether the word after `flag` is the flag's value, as after `-u` or `-Eu` of `sudo`.
    fn takes_value_after(&self, flag: &str) -> bool {
        match flag.strip_prefix("--") {
            Some(name) => self.long_flags.contains(&name),
            None => flag.find(|letter| self.short_flags.contains(letter)) == Some(flag.len() - 1),
        }
    }
}

/// An item of a command that starts with a variable.
struct Reference<'a> {
    variable: &'a str,
    /// The `TEXT` of `${NAME:+TEXT}`. It is empty for the other forms.
    text: &'a str,
}

impl<'a> Reference<'a> {
    fn of(item: &'a Value) -> Option<Self> {
        let reference = item.as_str()?.strip_prefix("${")?;
        let (variable, rest) = reference.split_at(reference.find([':', '}'])?);
        let text = rest.strip_prefix(":+").unwrap_or_default();
        Some(Self {
            variable,
            text: text.trim_end_matches('}'),
        })
    }

    /// Returns the wrapper that an item such as `${SLOW:+nice}` or `${SUDO:-}` stands for.
    fn wrapper(&self) -> Option<&'static Wrapper> {
        let program = if self.text.is_empty() {
            let mut words = self.variable.split('_');
            words.find(|word| ["sudo", "doas"].contains(&word.to_lowercase().as_str()))?
        } else {
            self.text.rsplit('/').next()?
        };
        WRAPPERS
            .iter()
            .find(|wrapper| wrapper.name.eq_ignore_ascii_case(program))
    }
}

/// Returns the first of a command's leading items that is neither a wrapper nor a wrapper's
/// argument, and so names the program. For `["${X:+sudo}", "${X:+helm}"]`, that is the second.
pub(super) fn first_program(items: &[Value]) -> Option<&Value> {
    let mut current: Option<&Wrapper> = None;
    let mut values_expected = 0;
    let mut previous_variable = "";
    for item in items {
        let Some(reference) = Reference::of(item) else {
            return Some(item);
        };
        let is_same_variable = reference.variable == previous_variable;
        previous_variable = reference.variable;

        if let Some(wrapper) = current {
            if reference.text.starts_with('-') {
                values_expected += usize::from(wrapper.takes_value_after(reference.text));
                continue;
            }
            if is_same_variable && values_expected > 0 {
                values_expected -= 1;
                continue;
            }
            // `sudo` and `env` take `NAME=VALUE`.
            if is_same_variable && reference.text.contains('=') {
                continue;
            }
        }
        let Some(wrapper) = reference.wrapper() else {
            return Some(item);
        };
        current = Some(wrapper);
        values_expected = wrapper.operands;
    }
    None
}
