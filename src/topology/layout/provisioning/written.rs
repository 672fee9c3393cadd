//! Looks at a step as it was written, before its variables were expanded.

use std::collections::HashMap;

use super::{HelmRelease, Manifest, ManifestSource, SetupAction, WaitSpec, manifest, wrappers};
use crate::base::diagnostic::{Code, Finding, Findings, Origin, Traced, quoted};
use crate::base::yaml::Value;
use crate::topology::placeholders::{has_variable, shown};

const ACTIONS: [&str; 6] = ["apply", "manifest", "helm", "wait", "exec", "run"];

/// Whether a step has only fields such as `when`, as after a stray `-` before its action.
pub(super) fn lacks_action(written: &Value) -> bool {
    let has_any = |fields: &[&str]| fields.iter().any(|field| written.get(field).is_some());
    has_any(&["name", "when", "namespace", "inputs", "always"]) && !has_any(&ACTIONS)
}

/// Returns the text that shows a step, with its variables' names in place of their values.
pub(super) fn title(action: &SetupAction, written: &Value) -> String {
    if holds_a_variable(written) {
        title_as_written(written)
    } else {
        action.to_string()
    }
}

/// Returns the title for one file of an `apply`. Its path has been made absolute, and is shorter as it was written.
pub(super) fn apply_title(written: &Value, file: Origin) -> String {
    let files = written
        .get("apply")
        .map(|files| files.items())
        .unwrap_or_default();
    match files
        .iter()
        .find(|item| item.origin.statement() == file.statement())
    {
        Some(item) => apply_as_written(item.as_str().unwrap_or_default(), written),
        None => title_as_written(written),
    }
}

pub(super) fn skipped_title(written: &Value) -> String {
    match written.str_at(&["name"]) {
        Some(name) => name.into(),
        None => title_as_written(written),
    }
}

fn title_as_written(written: &Value) -> String {
    let text = |path: &[&str]| written.str_at(path).map(String::from);
    let list = |key: &str| written_list(written.get(key)?);
    let action = if let Some(files) = list("apply") {
        return apply_as_written(&files.join(", "), written);
    } else if let Some(objects) = written.get("manifest") {
        let source = ManifestSource::Inline {
            names: manifest::names(objects),
            text: String::new(),
        };
        SetupAction::Apply(Manifest {
            source,
            namespace: text(&["namespace"]),
        })
    } else if written.get("helm").is_some() {
        let name = text(&["helm", "release"])
            .or(text(&["helm", "chart"]))
            .or(text(&["helm"]));
        SetupAction::Helm(HelmRelease {
            name: name.unwrap_or_default(),
            namespace: text(&["helm", "namespace"]).or(text(&["namespace"])),
            ..HelmRelease::default()
        })
    } else if written.get("wait").is_some() {
        SetupAction::Wait(WaitSpec {
            resource: text(&["wait"])
                .or(text(&["wait", "resource"]))
                .unwrap_or_default(),
            selector: text(&["wait", "selector"]),
            namespace: text(&["wait", "namespace"]).or(text(&["namespace"])),
            condition: text(&["wait", "for"]),
            timeout: None,
        })
    } else if let Some(command) = list("exec") {
        SetupAction::Exec {
            command,
            pools: list("pools"),
        }
    } else {
        SetupAction::Run(list("run").unwrap_or_default())
    };
    action.to_string()
}

fn apply_as_written(file: &str, written: &Value) -> String {
    let manifest = Manifest {
        source: ManifestSource::Path(file.into()),
        namespace: written.str_at(&["namespace"]).map(String::from),
    };
    SetupAction::Apply(manifest).to_string()
}

/// Returns the items of a list. A scalar, such as a variable, counts as one item.
fn written_list(list: &Value) -> Option<Vec<String>> {
    if list.is_null() {
        return None;
    }
    let items = list.as_list().unwrap_or(std::slice::from_ref(list));
    Some(
        items
            .iter()
            .filter_map(|item| item.as_str())
            .map(String::from)
            .collect(),
    )
}

fn holds_a_variable(value: &Value) -> bool {
    value.as_str().is_some_and(has_variable)
        || value.items().iter().any(holds_a_variable)
        || value.entries().any(|(_, value)| holds_a_variable(value))
}

/// Reports the items of a command that were dropped for being empty, where that changes what the
/// others mean.
pub(super) fn check_dropped(written: &[Value], kept: &[Traced<String>], findings: &mut Findings) {
    if written.len() == kept.len() {
        return;
    }
    let values: HashMap<_, _> = kept
        .iter()
        .map(|word| (word.origin.statement(), word.as_str()))
        .collect();
    let value = |item: &Value| values.get(&item.origin.statement()).copied();

    let leading = written
        .iter()
        .take_while(|item| value(item).is_none())
        .count();
    if let Some(program) = wrappers::first_program(&written[..leading])
        && !is_written_null(program)
    {
        let message = "the program's name is empty, so its first argument would run in its place";
        let help = "give the variable a value; to make the step optional, give it a `when`";
        findings.push(Finding::error(Code::EmptyArgument, program.origin, message).help(help));
    }

    let mut count_kept = 0;
    for (index, item) in written.iter().enumerate() {
        if value(item).is_some() {
            count_kept += 1;
        } else if is_written_null(item) {
            let message = "YAML reads this as null, so the command would run without it";
            findings.push(
                Finding::error(Code::EmptyArgument, item.origin, message)
                    .help("put quotes around it, or remove it"),
            );
        } else if count_kept > 0 {
            let previous = &written[index - 1];
            let next = kept.get(count_kept).map(|word| word.as_str());
            findings.extend(dropped_argument(item, previous, value(previous), next));
        }
    }
}

/// Whether an item is written as `~` or `null`.
fn is_written_null(item: &Value) -> bool {
    item.is_null() && !item.origin.shown().is_empty()
}

/// Whether an item is a flag that a variable switches on, such as `${DEBUG:+--debug}`.
fn is_optional_flag(item: &Value) -> bool {
    item.as_str().is_some_and(|typed| typed.contains(":+-"))
}

/// Warns if dropping an empty argument changes the meaning of its neighbour. `previous` is the item
/// before it as written, and `previous_value` is that item's value if it was kept.
fn dropped_argument(
    item: &Value,
    previous: &Value,
    previous_value: Option<&str>,
    next: Option<&str>,
) -> Option<Finding> {
    // The value that goes with an optional flag is optional too.
    if is_optional_flag(item) || (previous_value.is_none() && is_optional_flag(previous)) {
        return None;
    }
    let flag =
        previous_value.filter(|word| word.starts_with('-') && !word.contains('=') && *word != "--");
    let effect = match (flag, next) {
        (Some(flag), _) => format!("{} may lose its value", quoted(&shown(flag))),
        (None, Some(next)) if !next.starts_with('-') => "the next argument takes its place".into(),
        _ => return None,
    };
    let message = format!("this argument is empty and is left out, so {effect}");
    let help = "give the variable a value, or make a whole flag optional, as in `${NS:+--namespace=${NS}}`";
    Some(Finding::warning(Code::EmptyArgument, item.origin, message).help(help))
}
