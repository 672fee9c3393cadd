//! `${NAME}` and the shell's other forms, inside parsed scalars. A value is never read as YAML or expanded again.

use std::collections::{HashMap, HashSet};

use serde_json::Value as Json;

use super::provisioning::WrittenSteps;
use super::{Lookup, NAME_VARIABLE, placeholders};
use crate::base::diagnostic::{Code, Finding, Findings, Origin, Statement, Traced, quoted};
use crate::base::limits;
use crate::base::yaml::{Budget, Map, Size, Value, ValueKind};

const RAW_PATCH_FIELDS: [&str; 4] = [
    "kubeadmConfigPatches",
    "kubeadmConfigPatchesJSON6902",
    "containerdConfigPatches",
    "containerdConfigPatchesJSON6902",
];

/// With more errors than this, no layer is waited for that might replace them.
const KEPT_FAULTS: usize = 100 * limits::DIAGNOSTICS;

/// Text that expands to `text`.
pub(crate) fn escape(text: &str) -> String {
    text.replace("${", "$${")
}

/// The same for every key and string.
pub(crate) fn escape_all(json: Json) -> Json {
    match json {
        Json::String(text) => escape(&text).into(),
        Json::Array(items) => items.into_iter().map(escape_all).collect(),
        Json::Object(entries) => entries
            .into_iter()
            .map(|(key, value)| (escape(&key), escape_all(value)))
            .collect(),
        other => other,
    }
}

/// Expands each layer before it merges. A scalar with an error is left as it is, and reported only
/// if no later layer replaces it.
pub(super) struct Variables<'a> {
    lookup: Lookup<'a>,
    budget: Budget,
    faults: HashMap<Statement, Vec<Finding>>,
    fault_count: usize,
    built_from_name: HashSet<Statement>,
    pub has_placeholders: bool,
    pub written_steps: WrittenSteps,
}

/// The part of a topology that a value is in, as far as that changes how it expands.
#[derive(Clone, Copy, PartialEq)]
enum Section<'k> {
    TopLevel,
    RawPatch,
    Setup,
    /// Under this key of a step.
    Step(&'k str),
    Elsewhere,
}

impl<'k> Section<'k> {
    fn under(self, key: &'k str) -> Self {
        match self {
            Self::TopLevel if key == "setup" => Self::Setup,
            Self::Setup => Self::Step(key),
            Self::TopLevel | Self::Elsewhere if RAW_PATCH_FIELDS.contains(&key) => Self::RawPatch,
            Self::TopLevel => Self::Elsewhere,
            other => other,
        }
    }
}

#[derive(Clone, Copy)]
struct Spot<'k> {
    origin: Origin,
    section: Section<'k>,
}

impl<'a> Variables<'a> {
    pub fn new(lookup: Lookup<'a>) -> Self {
        Self {
            lookup,
            budget: Budget::new("the variables"),
            faults: HashMap::new(),
            fault_count: 0,
            built_from_name: HashSet::new(),
            has_placeholders: false,
            written_steps: WrittenSteps::new(),
        }
    }

    /// Gives `None` past the limits.
    pub fn expand(&mut self, layer: &mut Value, findings: &mut Findings) -> Option<()> {
        self.node(layer, Section::TopLevel, findings);
        if self.fault_count > KEPT_FAULTS {
            let mut faults: Vec<Finding> =
                self.faults.drain().flat_map(|(_, faults)| faults).collect();
            faults.sort_by_key(|fault| (fault.origin.layer(), fault.origin.shown().start));
            findings.extend(faults);
        }
        (!self.is_past_limits()).then_some(())
    }

    fn is_past_limits(&self) -> bool {
        self.budget.is_exhausted() || self.fault_count > KEPT_FAULTS
    }

    /// Whether the expansion of a value read `KIND_CLUSTER_NAME`.
    pub fn is_built_from_name(&self, value: &Value) -> bool {
        self.built_from_name.contains(&value.origin.statement())
    }

    /// Reports the errors of the scalars that are still in force, and takes them out.
    pub fn report(&self, node: &mut Value, findings: &mut Findings) {
        if self.faults.is_empty() {
            return;
        }
        match &mut node.value {
            ValueKind::Map(map) => map.retain(|key, value| {
                self.report(value, findings);
                !self.report_scalar(key.origin, findings)
            }),
            ValueKind::List(items) => {
                for item in &mut *items {
                    self.report(item, findings);
                }
                items.retain(|item| !item.is_null());
            }
            ValueKind::Reset(inner) => self.report(inner, findings),
            _ if self.report_scalar(node.origin, findings) => {
                *node = Value::new(ValueKind::Null, node.origin.blank())
            }
            _ => {}
        }
    }

    fn report_scalar(&self, origin: Origin, findings: &mut Findings) -> bool {
        let faults = self.faults.get(&origin.statement());
        findings.extend(faults.into_iter().flatten().cloned());
        faults.is_some()
    }

    fn node(&mut self, node: &mut Value, section: Section<'_>, findings: &mut Findings) {
        let site = Spot {
            origin: node.origin,
            section,
        };
        match &mut node.value {
            ValueKind::Plain(text) | ValueKind::Text(text) if text.contains("${") => {
                match self.scalar(text, site, findings) {
                    Some(expanded) if expanded.is_empty() => {
                        *node = Value::new(ValueKind::Null, node.origin.blank())
                    }
                    Some(expanded) => *text = expanded,
                    None => {}
                }
            }
            ValueKind::List(items) => {
                for item in &mut *items {
                    if section == Section::Setup {
                        self.written_steps
                            .insert(item.origin.statement(), item.clone());
                    }
                    self.node(item, section, findings);
                }
                let had_blanks = items.iter().any(|item| item.origin.is_blank());
                items.retain(|item| !item.is_null());
                if had_blanks && items.is_empty() {
                    *node = Value::new(ValueKind::Null, node.origin.blank());
                }
            }
            ValueKind::Map(map) => {
                if map.keys().any(|key| key.contains("${")) {
                    **map = self.keys(std::mem::take(map), findings);
                }
                for (key, value) in map.iter_mut() {
                    self.node(value, section.under(key), findings);
                }
            }
            ValueKind::Reset(inner) => self.node(inner, section, findings),
            _ => {}
        }
    }

    fn keys(&mut self, map: Map, findings: &mut Findings) -> Map {
        let mut expanded = Map::default();
        for (key, value) in map {
            let site = Spot {
                origin: key.origin,
                section: Section::Elsewhere,
            };
            let text = self
                .scalar(&key, site, findings)
                .unwrap_or_else(|| key.value.clone());
            if let Some((first, _)) = expanded.get_key_value(text.as_str()) {
                let repeated = Finding::error(
                    Code::DuplicateKey,
                    key.origin,
                    format!("two keys expand to {}", quoted(&text)),
                );
                findings.push(
                    repeated
                        .related(first.origin, "this is the other")
                        .help("give the variables different values"),
                );
            } else if !text.is_empty() || key.is_empty() {
                expanded.insert(Traced::new(text, key.origin), value);
            }
        }
        expanded
    }

    fn scalar(&mut self, text: &str, site: Spot<'_>, findings: &mut Findings) -> Option<String> {
        if self.is_past_limits() {
            return None;
        }
        // A variable that is the whole patch has no structure around it to change.
        let is_alone = text
            .trim()
            .strip_prefix("${")
            .and_then(split_reference)
            .is_some_and(|(reference, rest)| rest.is_empty() && !reference.contains("${"));
        let site = if is_alone && site.section == Section::RawPatch {
            Spot {
                section: Section::Elsewhere,
                ..site
            }
        } else {
            site
        };
        let mut out = String::new();
        match self.text(text, site, 0, &mut out) {
            Ok(true) => return Some(out),
            Ok(false) => {}
            Err(finding) if self.budget.is_exhausted() => findings.push(*finding),
            Err(finding) => drop(self.refuse(*finding)),
        }
        None
    }

    /// Appends the expansion of `text`, and says whether every variable had a usable value.
    fn text(
        &mut self,
        mut text: &str,
        site: Spot<'_>,
        depth: usize,
        out: &mut String,
    ) -> Result<bool, Box<Finding>> {
        let mut complete = true;
        while let Some((before, after)) = text.split_once("${").filter(|_| !self.is_past_limits()) {
            if let Some(before) = before.strip_suffix('$') {
                out.extend([before, "${"]);
                text = after;
                continue;
            }
            out.push_str(before);
            let (reference, rest) = split_reference(after)
                .filter(|_| depth < limits::DEPTH)
                .ok_or_else(|| malformed(after, site.origin))?;
            if let Some(mark) = placeholders::mark(reference) {
                self.has_placeholders = true;
                out.push(mark);
            } else {
                complete &= self.reference(reference, after, site, depth, out)?;
            }
            text = rest;
        }
        out.push_str(text);
        Ok(complete)
    }

    /// One of the shell's forms. `rest` is the text from it on, for messages.
    fn reference(
        &mut self,
        reference: &str,
        rest: &str,
        site: Spot<'_>,
        depth: usize,
        out: &mut String,
    ) -> Result<bool, Box<Finding>> {
        let (name, form) = reference.split_at(reference.find(':').unwrap_or(reference.len()));
        let (operator, word) = form.split_at_checked(2).unwrap_or((form, ""));
        if !is_name(name) || !["", ":-", ":+", ":?"].contains(&operator) {
            return Err(malformed(rest, site.origin));
        }
        if let Section::Step(field) = site.section
            && let Some(mark) = placeholders::step_variable(name, field)
        {
            if operator == ":+" {
                return self.text(word, site, depth + 1, out);
            }
            self.has_placeholders = true;
            out.push(mark);
            return Ok(true);
        }
        if name == NAME_VARIABLE {
            self.built_from_name.insert(site.origin.statement());
        }
        match (
            operator,
            (self.lookup)(name).filter(|value| operator.is_empty() || !value.is_empty()),
        ) {
            (":+", Some(_)) | (":-", None) => self.text(word, site, depth + 1, out),
            (":+", None) => Ok(true),
            (_, Some(value)) => self.value(name, &value, site, out),
            (":?", None) => Ok(self.refuse(required(name, word, site.origin))),
            (_, None) => Ok(self.refuse(unset(name, site.origin))),
        }
    }

    fn value(
        &mut self,
        name: &str,
        value: &str,
        site: Spot<'_>,
        out: &mut String,
    ) -> Result<bool, Box<Finding>> {
        self.budget.spend(Size::text(value), site.origin)?;
        if site.section == Section::RawPatch
            && value.contains(['\n', '\r', '\u{85}', '\u{2028}', '\u{2029}'])
        {
            let message = format!(
                "the value of {name} has a line break, which would change the structure of this raw patch"
            );
            let finding = Finding::error(Code::InvalidVariable, site.origin, message)
                .focus(&format!("${{{name}"));
            return Ok(self.refuse(finding.help(
                "use the variable in a field, such as `apiServer.args`, where any text is safe",
            )));
        }
        out.push_str(value);
        Ok(true)
    }

    fn refuse(&mut self, finding: Finding) -> bool {
        self.fault_count += 1;
        if self.fault_count <= KEPT_FAULTS {
            self.faults
                .entry(finding.origin.statement())
                .or_default()
                .push(finding);
        }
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
        && name
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

fn unset(name: &str, origin: Origin) -> Finding {
    Finding::error(Code::UnsetVariable, origin, format!("the variable {name} is not set"))
        .focus(&format!("${{{name}}}"))
        .help(format!("pass `--var {name}=VALUE`, set it in the environment, or write a default: `${{{name}:-VALUE}}`"))
}

fn required(name: &str, message: &str, origin: Origin) -> Finding {
    let reason = if message.is_empty() {
        String::new()
    } else {
        format!(": {message}")
    };
    Finding::error(
        Code::UnsetVariable,
        origin,
        format!("the variable {name} is unset or empty{reason}"),
    )
    .focus(&format!("${{{name}"))
    .help(format!(
        "pass `--var {name}=VALUE`, or set it in the environment"
    ))
}

fn malformed(after_brace: &str, origin: Origin) -> Box<Finding> {
    let reference = format!(
        "${{{}",
        after_brace
            .split_inclusive(['}', '\n'])
            .next()
            .unwrap_or_default()
            .trim_end()
    );
    Finding::error(Code::InvalidVariable, origin, format!("{} is not a variable", quoted(&reference)))
        .focus(&reference)
        .help("write `${NAME}`, `${NAME:-default}`, `${NAME:+text}` or `${NAME:?message}`; `$${` gives a literal `${`")
        .into()
}
