//! Whether some edits made a file better, judged by what `check` finds before and after them.

use std::collections::HashSet;

use crate::base::diagnostic::{Code, Finding, Findings, Fix};
use crate::compile::pipeline::Survey;

/// `cured` are findings of one code, in one file.
pub(super) fn is_good(cured: &[&Finding], before: &Survey, after: &Survey) -> bool {
    is_better(cured, before, after) && !loses_a_fact(cured, before, after)
}

fn is_better(cured: &[&Finding], before: &Survey, after: &Survey) -> bool {
    let Some(code) = cured.first().map(|finding| finding.code) else {
        return false;
    };
    let count = |survey: &Survey, is_meant: &dyn Fn(&Finding) -> bool| {
        survey.findings.iter().filter(|each| is_meant(each)).count()
    };
    let grows =
        |is_meant: &dyn Fn(&Finding) -> bool| count(after, is_meant) > count(before, is_meant);
    let messages: HashSet<&String> = cured.iter().map(|finding| &finding.message).collect();
    let is_same = |each: &Finding| each.code == code && messages.contains(&each.message);
    // Past the limit on findings, the next takes its place.
    let are_gone = count(after, &is_same) + cured.len() <= count(before, &is_same)
        || count(before, &|each| each.code == code) > Findings::for_fixing().limit(code);
    let breaks_the_file = grows(&|each| {
        matches!(
            each.code,
            Code::YamlSyntax | Code::DuplicateKey | Code::InvalidPatch
        )
    });
    // An error may have hidden other faults. A file that works must go on working.
    let brings_a_fault = !cured.iter().all(|finding| finding.is_error())
        && (grows(&Finding::is_error) || grows(&|each| each.loses_setting && each.code != code));
    are_gone && !breaks_the_file && !brings_a_fault
}

/// Whether a node would lose a label, a taint or a setting, other than the faulty ones.
fn loses_a_fact(cured: &[&Finding], before: &Survey, after: &Survey) -> bool {
    if !before.is_complete {
        return false;
    }
    let rewords = |cure: &Fix| {
        matches!(
            cure,
            Fix::Respell { .. }
                | Fix::Write { key: "", .. }
                | Fix::Quote(_)
                | Fix::Unquote
                | Fix::Remove { .. }
        )
    };
    let reworded: Vec<&&Finding> = cured
        .iter()
        .filter(|finding| finding.cures.iter().any(rewords))
        .collect();
    let lines: HashSet<_> = reworded
        .iter()
        .map(|finding| (finding.origin.layer(), before.line_of(finding.origin)))
        .collect();
    let kept: HashSet<&str> = after.facts.iter().map(|fact| fact.as_str()).collect();
    before
        .facts
        .iter()
        .filter(|fact| !kept.contains(fact.as_str()))
        .any(|fact| {
            let (own, layer) = (fact.origin.shown(), fact.origin.layer());
            // A key's settings stand after it, and a list that kind makes of a map stands around it.
            let belongs_to = |finding: &&&Finding| {
                let start = finding.origin.shown().start;
                layer == finding.origin.layer()
                    && (own.contains(&start)
                        || (finding.code == Code::UnknownField && own.start > start))
            };
            !reworded.iter().any(belongs_to)
                && !lines.contains(&(layer, before.line_of(fact.origin)))
        })
}
