//! Makes the cures that are certain, and keeps each only if the file is the better for it.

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

/// A cure may show the next fault, such as a bad value under a key that was misspelt.
const MOST_PASSES: usize = 12;
/// Up to this many findings of one code are tried one at a time, and more in batches.
const FEW: usize = 16;
/// What it costs to check the smallest file, in bytes of a large one.
const LEAST_COST: usize = 16 << 10;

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

pub(crate) struct Fixer<'a> {
    pub options: &'a Options,
    pub host: &'a dyn Host,
    /// Whether to make only the cures that change a word, so that each line stays where it is.
    pub words_only: bool,
}

/// The files at one stage of being mended.
struct Draft {
    sources: Vec<Source>,
    survey: Survey,
    /// For each file, once it is needed: its outline, and whether it is JSON.
    outlines: Vec<OnceCell<Result<(Outline, bool), Obstacle>>>,
}

/// How many more bytes may be checked.
type Allowance = Cell<usize>;

impl Fixer<'_> {
    fn draft(&self, sources: Vec<Source>) -> Draft {
        let survey = pipeline::survey(&sources, self.options, self.host);
        Draft {
            outlines: sources.iter().map(|_| OnceCell::new()).collect(),
            sources,
            survey,
        }
    }

    pub fn mend(&self, sources: &[Source]) -> Mended {
        let mut draft = self.draft(sources.to_vec());
        let mut mended = Vec::new();
        let allowance = Cell::new(limits::FIX_BYTES);
        for _ in 0..MOST_PASSES {
            let before = mended.len();
            while let Some((cured, better)) = self.next_batch(&draft, &allowance) {
                for finding in cured {
                    mended.push(Diagnostic::new(finding, &draft.sources));
                }
                draft = better;
            }
            let mut next = 0;
            while let Some(finding) = draft.survey.findings.get(next) {
                let Ok((_, better)) = self.attempt(finding, &draft, &allowance) else {
                    next += 1;
                    continue;
                };
                mended.push(Diagnostic::new(finding, &draft.sources));
                // If the list got shorter, the next finding has moved to this index.
                if better.survey.findings.len() >= draft.survey.findings.len() {
                    next += 1;
                }
                draft = better;
            }
            if mended.len() == before {
                break;
            }
        }
        let report = draft.survey.report(&|finding, diagnostic| {
            diagnostic.unmended = self
                .attempt(finding, &draft, &allowance)
                .err()
                .map(Obstacle::note);
        });
        Mended {
            sources: draft.sources,
            mended,
            report,
        }
    }

    /// The report, with each cure that could be made by itself.
    pub fn propose(&self, sources: &[Source]) -> Report {
        let (draft, allowance) = (self.draft(sources.to_vec()), Cell::new(limits::FIX_BYTES));
        draft.survey.report(&|finding, diagnostic| {
            if let Ok((splices, _)) = self.attempt(finding, &draft, &allowance) {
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
        allowance: &Allowance,
    ) -> Result<(Vec<Splice>, Draft), Obstacle> {
        let splices = self.splices(finding, draft)?;
        let better = self.try_out(&[finding], splices.clone(), draft, allowance)?;
        Ok((splices, better))
    }

    /// Cures many findings of one code at once. To check the file after each would take quadratic time.
    fn next_batch<'d>(
        &self,
        draft: &'d Draft,
        allowance: &Allowance,
    ) -> Option<(Vec<&'d Finding>, Draft)> {
        if draft.survey.findings.len() <= FEW {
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
            .find_map(|batch| self.harmless_part(batch, draft, allowance))
    }

    /// Halves a batch until the cures that do harm are set apart, and makes the rest.
    fn harmless_part<'d>(
        &self,
        batch: &[(&'d Finding, Vec<Splice>)],
        draft: &Draft,
        allowance: &Allowance,
    ) -> Option<(Vec<&'d Finding>, Draft)> {
        let (mut kept, mut best) = (Vec::new(), None);
        let mut pending = vec![batch];
        while let Some(part) = pending.pop() {
            if part.len() <= FEW || allowance.get() == 0 {
                continue;
            }
            let tried = [&kept, part].concat();
            let cured: Vec<&Finding> = tried.iter().map(|(finding, _)| *finding).collect();
            let splices = tried
                .iter()
                .flat_map(|(_, splices)| splices)
                .cloned()
                .collect();
            if let Ok(better) = self.try_out(&cured, splices, draft, allowance) {
                (kept, best) = (tried, Some((cured, better)));
            } else {
                let (first, second) = part.split_at(part.len() / 2);
                pending.extend([second, first]);
            }
        }
        best
    }

    /// The edits that make a finding's cures, if those are certain.
    fn splices(&self, finding: &Finding, draft: &Draft) -> Result<Vec<Splice>, Obstacle> {
        let is_word = |cure: &Fix| {
            matches!(
                cure,
                Fix::Respell { .. } | Fix::Write { key: "", .. } | Fix::Unquote
            )
        };
        if finding.cures.is_empty()
            || finding
                .cures
                .iter()
                .any(|cure| matches!(cure, Fix::ByHand(_)) || (self.words_only && !is_word(cure)))
        {
            return Err(Obstacle::Choice);
        }
        if finding.assumption.is_some()
            && finding
                .cures
                .iter()
                .any(|cure| matches!(cure, Fix::Remove { .. } | Fix::Add { .. }))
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

    /// Makes edits to one file, and returns the result if it is the better for them.
    fn try_out(
        &self,
        cured: &[&Finding],
        splices: Vec<Splice>,
        draft: &Draft,
        allowance: &Allowance,
    ) -> Result<Draft, Obstacle> {
        if allowance.get() == 0 {
            return Err(Obstacle::Limit);
        }
        let layer = cured.first().ok_or(Obstacle::Choice)?.origin.layer();
        let old = draft.sources[layer].text();
        let text = apply_splices(old, splices).ok_or(Obstacle::Layout)?;
        if splices::is_json(old) && !splices::is_json(&text) {
            return Err(Obstacle::Layout);
        }
        let mut sources = draft.sources.clone();
        sources[layer] = sources[layer].with_text(&text);
        let cost: usize = sources.iter().map(|source| source.text().len()).sum();
        allowance.set(allowance.get().saturating_sub(cost.max(LEAST_COST)));
        let better = self.draft(sources);
        if verdict::is_good(cured, &draft.survey, &better.survey) {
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
