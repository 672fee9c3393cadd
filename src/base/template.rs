//! Renders minijinja templates, and escapes every value for YAML or TOML.

use minijinja::syntax::SyntaxConfig;
use minijinja::value::{Serde, ValueKind};
use minijinja::{Environment, Error, Output, UndefinedBehavior, Value};
use serde::Serialize;

use crate::base::diagnostic::{Code, Finding, Origin};
use crate::base::yaml;

/// The included templates, which are compiled only when a config needs them.
const PARTS: [(&str, &str); 4] = [
    (
        "json-patches",
        include_str!("../../templates/json-patches.yaml.j2"),
    ),
    ("mounts", include_str!("../../templates/mounts.yaml.j2")),
    ("ports", include_str!("../../templates/ports.yaml.j2")),
    ("settings", include_str!("../../templates/settings.yaml.j2")),
];

#[derive(Clone, Copy)]
pub(crate) enum Syntax {
    Yaml,
    Toml,
}

pub(crate) fn render(
    template: &str,
    syntax: Syntax,
    context: impl Serialize,
) -> Result<String, Box<Finding>> {
    let rendered = environment(syntax)
        .and_then(|environment| environment.render_str(template, Serde(context)));
    rendered.map_err(|error| {
        let finding = Finding::error(
            Code::InvalidValue,
            Origin::DEFAULT,
            format!("cannot write the config: {error}"),
        );
        finding
            .help("this is a bug in kind-config; please report it with this file")
            .into()
    })
}

fn environment(syntax: Syntax) -> Result<Environment<'static>, Error> {
    let mut environment = Environment::empty();
    environment.set_syntax(
        SyntaxConfig::builder()
            .trim_blocks(true)
            .lstrip_blocks(true)
            .keep_trailing_newline(true)
            .build()?,
    );
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.set_formatter(move |out, _, value| write_value(out, value, syntax));
    environment.set_loader(|name| {
        Ok(PARTS
            .iter()
            .find(|(part, _)| *part == name)
            .map(|(_, text)| *text))
    });
    environment.add_filter("spaces", |count: usize| {
        Value::from_safe_string(" ".repeat(count))
    });
    environment.add_test("defined", |value: &Value| !value.is_undefined());
    environment.add_filter("block", block);
    environment.add_filter("comment", |text: &str| {
        Value::from_safe_string(format!("# {text}").trim_end().into())
    });
    Ok(environment)
}

fn write_value(out: &mut Output<'_>, value: &Value, syntax: Syntax) -> Result<(), Error> {
    match (value.as_str(), syntax) {
        (Some(text), _) if value.is_safe() => out.write_str(text)?,
        (Some(text), Syntax::Yaml) => out.write_str(&yaml::write_string(text))?,
        (Some(text), Syntax::Toml) => out.write_str(&yaml::escaped(text))?,
        (None, _) if value.kind() == ValueKind::Bool => write!(out, "{}", value.is_true())?,
        (None, _) if value.kind() == ValueKind::Seq => {
            out.write_str("[")?;
            for (index, item) in value.try_iter()?.enumerate() {
                out.write_str(if index == 0 { "" } else { ", " })?;
                write_value(out, &item, syntax)?;
            }
            out.write_str("]")?;
        }
        (None, _) => write!(out, "{value}")?,
    }
    Ok(())
}

/// Writes text as a `|` block at `indent` if that keeps every character, or else as a string.
fn block(text: &str, indent: usize) -> Value {
    if !yaml::is_literal(text) {
        return text.into();
    }
    let (body, header) = match text.strip_suffix('\n') {
        Some(body) => (body, "|"),
        None => (text, "|-"),
    };
    let padding = " ".repeat(indent);
    let mut block = String::from(header);
    for line in body.split('\n') {
        block.push('\n');
        if !line.is_empty() {
            block.push_str(&padding);
            block.push_str(line);
        }
    }
    Value::from_safe_string(block)
}
