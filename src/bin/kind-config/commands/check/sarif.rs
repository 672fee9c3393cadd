//! SARIF 2.1.0, for code scanning.

use std::collections::BTreeSet;
use std::path::Path;

use kind_config::{Code, Diagnostic, Replacement};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'.')
    .remove(b'-')
    .remove(b'_');

pub fn log(diagnostics: &[&Diagnostic]) -> Value {
    let codes: BTreeSet<Code> = diagnostics
        .iter()
        .map(|diagnostic| diagnostic.code)
        .collect();
    let rules: Vec<Value> = codes.iter().map(|code| rule(*code)).collect();
    let results: Vec<Value> = diagnostics
        .iter()
        .map(|each| result(each, codes.range(..each.code).count()))
        .collect();
    json!({
        "$schema": "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {"name": "kind-config", "version": env!("CARGO_PKG_VERSION"), "rules": rules}},
            "columnKind": "unicodeCodePoints",
            "results": results,
        }],
    })
}

fn rule(code: Code) -> Value {
    let page = code.explanation();
    let paragraph = |index: usize| {
        page.split("\n\n")
            .nth(index)
            .unwrap_or_default()
            .replace('\n', " ")
    };
    json!({
        "id": code,
        "shortDescription": {"text": paragraph(1)},
        "fullDescription": {"text": paragraph(2)},
        "help": {"text": paragraph(2), "markdown": format!("## {page}")},
    })
}

fn result(diagnostic: &Diagnostic, rule_index: usize) -> Value {
    let Diagnostic {
        code,
        severity,
        message,
        help,
        line,
        column,
        replacements,
        ..
    } = diagnostic;
    let artifact = json!({"uri": uri(&diagnostic.file)});
    let mut result = json!({
        "ruleId": code,
        "ruleIndex": rule_index,
        "level": severity,
        "message": {"text": format!("{message}\nhelp: {help}")},
        "locations": [{"physicalLocation": {"artifactLocation": artifact, "region": {"startLine": line, "startColumn": column}}}],
    });
    if !replacements.is_empty() {
        let replacements: Vec<Value> = replacements.iter().map(replacement).collect();
        let change = json!({"artifactLocation": artifact, "replacements": replacements});
        result["fixes"] = json!([{"description": {"text": help}, "artifactChanges": [change]}]);
    }
    result
}

fn replacement(
    Replacement {
        start, end, text, ..
    }: &Replacement,
) -> Value {
    json!({
        "deletedRegion": {"startLine": start.0, "startColumn": start.1, "endLine": end.0, "endColumn": end.1},
        "insertedContent": {"text": text},
    })
}

fn uri(file: &str) -> String {
    let with_slashes = file.replace(std::path::MAIN_SEPARATOR, "/");
    let path = utf8_percent_encode(&with_slashes, ESCAPED).to_string();
    if Path::new(file).is_absolute() {
        format!("file:///{}", path.trim_start_matches('/'))
    } else {
        path
    }
}
