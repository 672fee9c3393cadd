//! Makes the cures that are certain, one at a time, and keeps each only if the file is the better for it.

mod lines;
mod outline;
mod splices;

use std::collections::HashSet;

use self::{lines::Splice, outline::Outline};
use crate::{
    diagnostic::{Code, Cure, Diagnostic, Finding, Replacement, Report, Source},
    options::Options,
    pipeline,
    pipeline::Survey,
    surroundings::Surroundings,
};

/// A cure may show the next fault, such as a bad value under a key that was misspelt.
const MOST_PASSES: usize = 12;

/// What [`fix`](crate::fix) made of some files.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Mended {
    /// Each file as it should now be, whether it changed or not.
    pub sources: Vec<Source>,
    /// What was mended, as it was when its turn came.
    pub mended: Vec<Diagnostic>,
    /// What is left. Each says why.
    pub report: Report,
}

/// Why a finding is left as it is.
#[derive(Clone, Copy)]
enum Obstacle {
    Choice,
    Assumption,
    Variable,
    Anchor,
    Layout,
    Loss,
}

impl Obstacle {
    fn note(self) -> &'static str {
        match self {
            Self::Choice => "not mended: there is more than one possible cure, or it takes your own hand",
            Self::Assumption => "not mended: the cure depends on the release",
            Self::Variable => "not mended: its text comes from a variable",
            Self::Anchor => "not mended: its text is under an anchor that an alias shares",
            Self::Layout => "not mended: no small edit makes the cure in this layout",
            Self::Loss => "not mended: the cure would lose a setting, or cause another fault",
        }
    }
}

pub(crate) struct Mender<'a> {
    pub options: &'a Options,
    pub surroundings: &'a dyn Surroundings,
    /// Whether to make only the cures that change a word, so that each line stays where it is.
    pub words_only: bool,
}

/// A cure that was tried and found good.
struct Attempted {
    splices: Vec<Splice>,
    sources: Vec<Source>,
    survey: Survey,
}

impl Mender<'_> {
    fn survey(&self, sources: &[Source]) -> Survey {
        pipeline::survey(sources, self.options, self.surroundings)
    }

    pub fn mend(&self, sources: &[Source]) -> Mended {
        let (mut survey, mut sources, mut mended) = (self.survey(sources), sources.to_vec(), Vec::new());
        for _ in 0..MOST_PASSES {
            let (before, mut next) = (mended.len(), 0);
            while let Some(finding) = survey.findings.get(next) {
                match self.attempt(finding, &sources, &survey) {
                    Ok(made) => {
                        mended.push(Diagnostic::new(finding, &sources));
                        next += usize::from(made.survey.findings.len() >= survey.findings.len());
                        (sources, survey) = (made.sources, made.survey);
                    }
                    Err(_) => next += 1,
                }
            }
            if mended.len() == before {
                break;
            }
        }
        let report = survey.report(&|finding, diagnostic| {
            diagnostic.unmended = self.attempt(finding, &sources, &survey).err().map(Obstacle::note);
        });
        Mended { sources, mended, report }
    }

    /// The report, with each cure that could be made by itself.
    pub fn propose(&self, sources: &[Source]) -> Report {
        let survey = self.survey(sources);
        survey.report(&|finding, diagnostic| {
            if let Ok(made) = self.attempt(finding, sources, &survey) {
                let text = sources[finding.origin.layer()].text();
                diagnostic.replacements =
                    made.splices.into_iter().map(|(range, new)| Replacement::new(text, range, new)).collect();
            }
        })
    }

    fn attempt(&self, finding: &Finding, sources: &[Source], before: &Survey) -> Result<Attempted, Obstacle> {
        let is_word = |cure: &Cure| matches!(cure, Cure::Respell { .. } | Cure::Write { key: "", .. } | Cure::Unquote);
        if finding.cures.is_empty()
            || finding.cures.iter().any(|cure| matches!(cure, Cure::ByHand(_)) || (self.words_only && !is_word(cure)))
        {
            return Err(Obstacle::Choice);
        }
        if finding.assumption.is_some()
            && finding.cures.iter().any(|cure| matches!(cure, Cure::Remove { .. } | Cure::Add { .. }))
        {
            return Err(Obstacle::Assumption);
        }
        let layer = finding.origin.layer();
        let (source, outline) = sources.get(layer).zip(Outline::new(sources, layer)).ok_or(Obstacle::Variable)?;
        let splices = splices::of(finding, source.text(), &outline)?;
        let mut text = source.text().to_owned();
        for (range, new) in splices.iter().rev() {
            text.replace_range(range.clone(), new);
        }
        if splices::is_json(source.text()) && !splices::is_json(&text) {
            return Err(Obstacle::Layout);
        }
        let mut sources = sources.to_vec();
        sources[layer] = source.with_text(&text);
        let survey = self.survey(&sources);
        if !is_better(finding, before, &survey) || loses_a_fact(finding, before, &survey) {
            return Err(Obstacle::Loss);
        }
        Ok(Attempted { splices, sources, survey })
    }
}

fn is_better(cured: &Finding, before: &Survey, after: &Survey) -> bool {
    let count = |survey: &Survey, is_meant: &dyn Fn(&Finding) -> bool| {
        survey.findings.iter().filter(|each| is_meant(each)).count()
    };
    let grows = |is_meant: &dyn Fn(&Finding) -> bool| count(after, is_meant) > count(before, is_meant);
    let is_same = |each: &Finding| each.code == cured.code && each.message == cured.message;
    // Past the limit on findings, the next takes its place.
    let is_gone = count(after, &is_same) < count(before, &is_same)
        || count(before, &|each| each.code == cured.code) > crate::limits::DIAGNOSTICS;
    let breaks_the_file =
        grows(&|each| matches!(each.code, Code::YamlSyntax | Code::DuplicateKey | Code::InvalidPatch));
    // An error may have hidden other faults. A file that works must go on working.
    let brings_a_fault = !cured.is_error()
        && (grows(&Finding::is_error)
            || count(after, &|each| each.loses_setting && each.code != cured.code)
                > count(before, &|each| each.loses_setting && each.code != cured.code));
    is_gone && !breaks_the_file && !brings_a_fault
}

/// Whether a node would lose a label, a taint or a setting, other than the faulty one.
fn loses_a_fact(cured: &Finding, before: &Survey, after: &Survey) -> bool {
    if !before.is_complete {
        return false;
    }
    let kept: HashSet<&str> = after.facts.iter().map(|fact| fact.as_str()).collect();
    let place = cured.origin.shown();
    let is_reworded = cured.cures.iter().any(|cure| {
        matches!(
            cure,
            Cure::Respell { .. } | Cure::Write { key: "", .. } | Cure::Quote(_) | Cure::Unquote | Cure::Remove { .. }
        )
    });
    let line = |origin| before.line_of(origin);
    before.facts.iter().filter(|fact| !kept.contains(fact.as_str())).any(|fact| {
        let (own, is_same_file) = (fact.origin.shown(), fact.origin.layer() == cured.origin.layer());
        // A key's settings stand after it, and a list that kind makes of a map stands around it.
        let is_faulty = is_same_file
            && (line(fact.origin) == line(cured.origin)
                || own.contains(&place.start)
                || (cured.code == Code::UnknownField && own.start > place.start));
        !(is_reworded && is_faulty)
    })
}
