//! `${NAME}` and `${NAME:-default}` inside parsed scalars. A value is never read as YAML or expanded again.

use super::Lookup;
use crate::{
    diagnostic::{Code, Finding, Findings, Origin, Traced, quoted},
    limits,
    yaml::{Budget, Map, Node, Size, Value},
};

const RAW_PATCH_FIELDS: [&str; 4] = [
    "kubeadmConfigPatches",
    "kubeadmConfigPatchesJSON6902",
    "containerdConfigPatches",
    "containerdConfigPatchesJSON6902",
];

/// Text that expands to `text`.
pub(crate) fn escape(text: &str) -> String {
    text.replace("${", "$${")
}

pub(super) struct Variables<'a> {
    lookup: Lookup<'a>,
    findings: &'a mut Findings,
    budget: Budget,
}

#[derive(Clone, Copy)]
struct Place {
    origin: Origin,
    in_raw_patch: bool,
}

impl<'a> Variables<'a> {
    pub fn new(lookup: Lookup<'a>, findings: &'a mut Findings) -> Self {
        Self { lookup, findings, budget: Budget::new("the variables") }
    }

    /// Gives `None` past the limits. A scalar with an error expands to nothing.
    pub fn expand(&mut self, root: &mut Node) -> Option<()> {
        self.node(root, false);
        (!self.budget.is_exhausted()).then_some(())
    }

    fn node(&mut self, node: &mut Node, in_raw_patch: bool) {
        let place = Place { origin: node.origin, in_raw_patch };
        match &mut node.value {
            Value::Plain(text) | Value::Text(text) if text.contains("${") => {
                *text = self.scalar(text, place);
                if text.is_empty() {
                    node.value = Value::Null;
                }
            }
            Value::List(items) => {
                for item in &mut *items {
                    self.node(item, in_raw_patch);
                }
                items.retain(|item| !item.is_null());
            }
            Value::Map(map) => {
                if map.keys().any(|key| key.contains("${")) {
                    **map = self.keys(std::mem::take(map));
                }
                for (key, value) in map.iter_mut() {
                    self.node(value, in_raw_patch || RAW_PATCH_FIELDS.contains(&key.as_str()));
                }
            }
            Value::Reset(inner) => self.node(inner, in_raw_patch),
            _ => {}
        }
    }

    fn keys(&mut self, map: Map) -> Map {
        let mut expanded = Map::default();
        for (key, value) in map {
            let text = self.scalar(&key, Place { origin: key.origin, in_raw_patch: false });
            if let Some((first, _)) = expanded.get_key_value(text.as_str()) {
                let repeated =
                    Finding::error(Code::DuplicateKey, key.origin, format!("two keys expand to {}", quoted(&text)));
                self.findings.push(
                    repeated.related(first.origin, "this is the other").help("give the variables different values"),
                );
            } else if !text.is_empty() || key.is_empty() {
                expanded.insert(Traced::new(text, key.origin), value);
            }
        }
        expanded
    }

    fn scalar(&mut self, text: &str, place: Place) -> String {
        let mut out = String::new();
        if self.budget.is_exhausted() {
            return out;
        }
        match self.text(text, place, 0, &mut out) {
            Ok(true) => out,
            Ok(false) => String::new(),
            Err(finding) => {
                self.findings.push(*finding);
                String::new()
            }
        }
    }

    /// Appends the expansion of `text`, and says whether every variable had a usable value.
    fn text(&mut self, mut text: &str, place: Place, depth: usize, out: &mut String) -> Result<bool, Box<Finding>> {
        let mut complete = true;
        while let Some((before, after)) = text.split_once("${") {
            if let Some(before) = before.strip_suffix('$') {
                out.extend([before, "${"]);
                text = after;
                continue;
            }
            out.push_str(before);
            let (reference, rest) = split_reference(after)
                .filter(|_| depth < limits::DEPTH)
                .ok_or_else(|| malformed(after, place.origin))?;
            let (name, default) =
                reference.split_once(":-").map_or((reference, None), |(name, default)| (name, Some(default)));
            if !is_name(name) {
                return Err(malformed(after, place.origin));
            }
            complete &= match ((self.lookup)(name).filter(|value| default.is_none() || !value.is_empty()), default) {
                (Some(value), _) => self.value(name, &value, place, out)?,
                (None, Some(default)) => self.text(default, place, depth + 1, out)?,
                (None, None) => self.refuse(unset(name, place.origin)),
            };
            text = rest;
        }
        out.push_str(text);
        Ok(complete)
    }

    fn value(&mut self, name: &str, value: &str, place: Place, out: &mut String) -> Result<bool, Box<Finding>> {
        self.budget.spend(Size::text(value), place.origin)?;
        if place.in_raw_patch && value.contains(['\n', '\r', '\u{85}', '\u{2028}', '\u{2029}']) {
            let message =
                format!("the value of {name} has a line break, which would change the structure of this raw patch");
            let finding = Finding::error(Code::InvalidVariable, place.origin, message).focus(&format!("${{{name}"));
            return Ok(self.refuse(
                finding.help("use the variable in a field, such as `apiServer.args`, where any text is safe"),
            ));
        }
        out.push_str(value);
        Ok(true)
    }

    fn refuse(&mut self, finding: Finding) -> bool {
        self.findings.push(finding);
        false
    }
}

/// What stands before and after the brace that closes a reference.
fn split_reference(text: &str) -> Option<(&str, &str)> {
    let mut open = 1;
    let end = text.bytes().enumerate().position(|(at, byte)| {
        match byte {
            b'{' if text[..at].ends_with('$') && !text[..at].ends_with("$$") => open += 1,
            b'}' => open -= 1,
            _ => {}
        }
        open == 0
    })?;
    Some((&text[..end], &text[end + 1..]))
}

fn is_name(name: &str) -> bool {
    name.starts_with(|first: char| !first.is_ascii_digit())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

fn unset(name: &str, origin: Origin) -> Finding {
    Finding::error(Code::UnsetVariable, origin, format!("the variable {name} is not set"))
        .focus(&format!("${{{name}}}"))
        .help(format!("pass `--var {name}=VALUE`, set it in the environment, or write a default: `${{{name}:-VALUE}}`"))
}

fn malformed(after_brace: &str, origin: Origin) -> Box<Finding> {
    let reference = format!("${{{}", after_brace.split_inclusive(['}', '\n']).next().unwrap_or_default().trim_end());
    Finding::error(Code::InvalidVariable, origin, format!("{} is not a variable", quoted(&reference)))
        .focus(&reference)
        .help("write `${NAME}` or `${NAME:-default}`; `$${` gives a literal `${`")
        .into()
}
