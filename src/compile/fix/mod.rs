//! `check --fix` applies the fixes that are certain. It checks the file again after each one, and
//! keeps the fix only if the file has improved.

mod lines;
mod obstacle;
mod outline;
mod splices;
mod verdict;

use std::cell::{Cell, OnceCell};
use std::collections::BTreeMap;

use self::lines::Splice;
use self::obstacle::Obstacle;
use self::outline::Outline;
use crate::base::diagnostic::{Diagnostic, Finding, Fix, Replacement, Report, Source};
use crate::base::host::Host;
use crate::base::limits;
use crate::base::options::Options;
use crate::compile::pipeline;
use crate::compile::pipeline::Survey;

/// The most passes over a file. A fix may reveal another problem, such as a bad value under a
/// misspelt key.
const MAX_PASSES: usize = 12;
/// Up to this many findings of one code are tried one at a time, and more in batches.
const BATCH_THRESHOLD: usize = 16;
/// The least that one check is charged, in bytes, since even a tiny file takes time.
const MIN_CHECK_COST: usize = 16 << 10;

/// The result of [`fix`](crate::fix).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Mended {
    /// Each file as it should now be, whether it changed or not.
    pub sources: Vec<Source>,
    /// The problems that were fixed, each placed in the text as it was just before its fix.
    pub mended: Vec<Diagnostic>,
    /// The remaining problems, each with the reason why it was not fixed.
    pub report: Report,
}

pub(crate) struct Fixer<'a> {
    pub options: &'a Options,
    pub host: &'a dyn Host,
    /// Whether to apply only fixes that change a word, so that line numbers stay the same.
    pub words_only: bool,
}

/// The files after some fixes, with the result of checking them.
struct Draft {
    sources: Vec<Source>,
    survey: Survey,
    /// Each file's outline and whether it is JSON, worked out on first use.
    outlines: Vec<OnceCell<Result<(Outline, bool), Obstacle>>>,
}

/// How many more bytes may be checked.
type ByteBudget = Cell<usize>;

impl Fixer<'_> {
    fn draft(&self, sources: Vec<Source>) -> Draft {
        let survey = pipeline::survey(&sources, self.options, self.host);
        Draft {
            outlines: sources.iter().map(|_| OnceCell::new()).collect(),
            sources,
            survey,
        }
    }

    pub fn fix(&self, sources: &[Source]) -> Mended {
        let mut draft = self.draft(sources.to_vec());
        let mut applied = Vec::new();
        let budget = Cell::new(limits::FIX_BYTES);
        for _ in 0..MAX_PASSES {
            let before = applied.len();
            while let Some((fixed, better)) = self.next_batch(&draft, &budget) {
                for finding in fixed {
                    applied.push(Diagnostic::new(finding, &draft.sources));
                }
                draft = better;
            }
            let mut next = 0;
            while let Some(finding) = draft.survey.findings.get(next) {
                let Ok((_, better)) = self.attempt(finding, &draft, &budget) else {
                    next += 1;
                    continue;
                };
                applied.push(Diagnostic::new(finding, &draft.sources));
                // If the list got shorter, the next finding has moved to this index.
                if better.survey.findings.len() >= draft.survey.findings.len() {
                    next += 1;
                }
                draft = better;
            }
            if applied.len() == before {
                break;
            }
        }
        let report = draft.survey.report(&|finding, diagnostic| {
            diagnostic.not_fixed = self
                .attempt(finding, &draft, &budget)
                .err()
                .map(Obstacle::note);
        });
        Mended {
            sources: draft.sources,
            mended: applied,
            report,
        }
    }

    /// Returns the report, with replacements for each fix that would work by itself.
    pub fn propose(&self, sources: &[Source]) -> Report {
        let (draft, budget) = (self.draft(sources.to_vec()), Cell::new(limits::FIX_BYTES));
        draft.survey.report(&|finding, diagnostic| {
            if let Ok((splices, _)) = self.attempt(finding, &draft, &budget) {
                let text = sources[finding.origin.layer()].text();
                diagnostic.replacements = splices
                    .into_iter()
                    .map(|(range, new)| Replacement::new(text, range, new))
                    .collect();
            }
        })
    }

    fn attempt(
        &self,
        finding: &Finding,
        draft: &Draft,
        budget: &ByteBudget,
    ) -> Result<(Vec<Splice>, Draft), Obstacle> {
        let splices = self.splices(finding, draft)?;
        let better = self.apply_and_check(&[finding], splices.clone(), draft, budget)?;
        Ok((splices, better))
    }

    /// Fixes many findings of one code at once, since a check after each would take quadratic time.
    fn next_batch<'d>(
        &self,
        draft: &'d Draft,
        budget: &ByteBudget,
    ) -> Option<(Vec<&'d Finding>, Draft)> {
        if draft.survey.findings.len() <= BATCH_THRESHOLD {
            return None;
        }
        let mut batches: BTreeMap<_, Vec<(&Finding, Vec<Splice>)>> = BTreeMap::new();
        for finding in &draft.survey.findings {
            if let Ok(splices) = self.splices(finding, draft) {
                batches
                    .entry((finding.origin.layer(), finding.code))
                    .or_default()
                    .push((finding, splices));
            }
        }
        batches
            .values()
            .find_map(|batch| self.bisect(batch, draft, budget))
    }

    /// Applies the harmless part of a batch, which it finds by bisection.
    fn bisect<'d>(
        &self,
        batch: &[(&'d Finding, Vec<Splice>)],
        draft: &Draft,
        budget: &ByteBudget,
    ) -> Option<(Vec<&'d Finding>, Draft)> {
        let (mut kept, mut best) = (Vec::new(), None);
        let mut pending = vec![batch];
        while let Some(part) = pending.pop() {
            if part.len() <= BATCH_THRESHOLD || budget.get() == 0 {
                continue;
            }
            let tried = [&kept, part].concat();
            let fixed: Vec<&Finding> = tried.iter().map(|(finding, _)| *finding).collect();
            let splices = tried
                .iter()
                .flat_map(|(_, splices)| splices)
                .cloned()
                .collect();
            if let Ok(better) = self.apply_and_check(&fixed, splices, draft, budget) {
                (kept, best) = (tried, Some((fixed, better)));
            } else {
                let (first, second) = part.split_at(part.len() / 2);
                pending.extend([second, first]);
            }
        }
        best
    }

    /// Returns the text edits for a finding's fixes, if those are certain.
    fn splices(&self, finding: &Finding, draft: &Draft) -> Result<Vec<Splice>, Obstacle> {
        let is_word = |fix: &Fix| {
            matches!(
                fix,
                Fix::Respell { .. } | Fix::Write { key: "", .. } | Fix::Unquote
            )
        };
        if finding.fixes.is_empty()
            || finding
                .fixes
                .iter()
                .any(|fix| matches!(fix, Fix::ByHand(_)) || (self.words_only && !is_word(fix)))
        {
            return Err(Obstacle::Choice);
        }
        if finding.assumption.is_some()
            && finding
                .fixes
                .iter()
                .any(|fix| matches!(fix, Fix::Remove { .. } | Fix::Add { .. }))
        {
            return Err(Obstacle::Assumption);
        }
        let layer = finding.origin.layer();
        let (Some(source), Some(outline)) = (draft.sources.get(layer), draft.outlines.get(layer))
        else {
            return Err(Obstacle::Variable);
        };
        let outline = outline.get_or_init(|| {
            if source.has_foreign_header() {
                return Err(Obstacle::Foreign);
            }
            Ok((
                Outline::new(&draft.sources, layer).ok_or(Obstacle::Variable)?,
                splices::is_json(source.text()),
            ))
        });
        let (outline, is_json) = outline.as_ref().map_err(|obstacle| *obstacle)?;
        splices::of(finding, source.text(), *is_json, outline)
    }

    /// Applies edits to one file, and returns the new draft if it is an improvement.
    fn apply_and_check(
        &self,
        fixed: &[&Finding],
        splices: Vec<Splice>,
        draft: &Draft,
        budget: &ByteBudget,
    ) -> Result<Draft, Obstacle> {
        if budget.get() == 0 {
            return Err(Obstacle::Limit);
        }
        let layer = fixed.first().ok_or(Obstacle::Choice)?.origin.layer();
        let old = draft.sources[layer].text();
        let text = apply_splices(old, splices).ok_or(Obstacle::Layout)?;
        if splices::is_json(old) && !splices::is_json(&text) {
            return Err(Obstacle::Layout);
        }
        let mut sources = draft.sources.clone();
        sources[layer] = sources[layer].with_text(&text);
        let cost: usize = sources.iter().map(|source| source.text().len()).sum();
        budget.set(budget.get().saturating_sub(cost.max(MIN_CHECK_COST)));
        let better = self.draft(sources);
        if verdict::is_improvement(fixed, &draft.survey, &better.survey) {
            Ok(better)
        } else {
            Err(Obstacle::Loss)
        }
    }
}

/// Returns the edited text, or `None` if two splices overlap.
fn apply_splices(old: &str, mut splices: Vec<Splice>) -> Option<String> {
    splices.sort_by_key(|(range, _)| (range.start, range.end));
    let mut text = String::new();
    let mut copied = 0;
    for (range, new) in &splices {
        text.push_str(old.get(copied..range.start)?);
        text.push_str(new);
        copied = range.end;
    }
    text.push_str(old.get(copied..)?);
    Some(text)
}
