//! Decides whether edits improved a file, by comparing what `check` finds before and after them.

use std::collections::HashSet;

use crate::base::diagnostic::{Code, Finding, Findings, Fix, Origin};
use crate::compile::pipeline::Survey;

/// Whether to keep the edits for `fixed`, which are findings of one code in one file.
pub(super) fn is_improvement(fixed: &[&Finding], before: &Survey, after: &Survey) -> bool {
    has_fewer_problems(fixed, before, after) && !loses_a_setting(fixed, before, after)
}

fn has_fewer_problems(fixed: &[&Finding], before: &Survey, after: &Survey) -> bool {
    let Some(code) = fixed.first().map(|finding| finding.code) else {
        return false;
    };
    let has_more = |is_counted: &dyn Fn(&Finding) -> bool| {
        count(after, is_counted) > count(before, is_counted)
    };

    let messages: HashSet<&String> = fixed.iter().map(|finding| &finding.message).collect();
    let is_same = |each: &Finding| each.code == code && messages.contains(&each.message);
    let are_gone = count(after, &is_same) + fixed.len() <= count(before, &is_same);
    // If the list of findings was cut off, another finding takes the place of a fixed one.
    let was_cut_off = count(before, &|each| each.code == code) > Findings::for_fixing().limit(code);
    if !are_gone && !was_cut_off {
        return false;
    }

    if has_more(&|each| {
        matches!(
            each.code,
            Code::YamlSyntax | Code::DuplicateKey | Code::InvalidPatch
        )
    }) {
        return false;
    }
    // An error may have hidden other problems, but a file that works must go on working.
    if fixed.iter().all(|finding| finding.is_error()) {
        return true;
    }
    !has_more(&Finding::is_error) && !has_more(&|each| each.loses_setting && each.code != code)
}

fn count(survey: &Survey, is_counted: &dyn Fn(&Finding) -> bool) -> usize {
    survey
        .findings
        .iter()
        .filter(|each| is_counted(each))
        .count()
}

/// Whether a node would lose a label, a taint or a setting, other than those being fixed.
fn loses_a_setting(fixed: &[&Finding], before: &Survey, after: &Survey) -> bool {
    if !before.is_complete {
        return false;
    }
    let mut rewritten = Vec::new();
    let mut rewritten_lines = HashSet::new();
    for finding in fixed {
        if finding.fixes.iter().any(rewrites_its_setting) {
            rewritten.push(*finding);
            rewritten_lines.insert((finding.origin.layer(), before.line_of(finding.origin)));
        }
    }
    let kept: HashSet<&str> = after.facts.iter().map(|fact| fact.as_str()).collect();
    for setting in &before.facts {
        if kept.contains(setting.as_str()) {
            continue;
        }
        let origin = setting.origin;
        let was_meant_to_change = rewritten.iter().any(|finding| is_about(finding, origin))
            || rewritten_lines.contains(&(origin.layer(), before.line_of(origin)));
        if !was_meant_to_change {
            return true;
        }
    }
    false
}

/// Whether a fix changes or removes the setting that it is for, as opposed to moving it.
fn rewrites_its_setting(fix: &Fix) -> bool {
    matches!(
        fix,
        Fix::Respell { .. }
            | Fix::Write { key: "", .. }
            | Fix::Quote(_)
            | Fix::Unquote
            | Fix::Remove { .. }
    )
}

/// Whether a finding is about the setting that was written at `setting`.
fn is_about(finding: &Finding, setting: Origin) -> bool {
    if setting.layer() != finding.origin.layer() {
        return false;
    }
    let start = finding.origin.shown().start;
    // A list that kind makes from a map, such as `node-labels`, spans the map's entries.
    let spans_the_finding = setting.shown().contains(&start);
    // The settings under an unknown key come after that key.
    let follows_unknown_key = finding.code == Code::UnknownField && setting.shown().start > start;
    spans_the_finding || follows_unknown_key
}
