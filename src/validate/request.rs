//! A whole validation: the errors, the gate on them, and the baseline's upkeep.

use std::path::{Path, PathBuf};

use serde::Serialize;

use super::warning::some_of;
use super::{Bands, Baseline, Gate, GateCheck, Limits, Percent, Rule, RunSet, Validation, Verdict};
use crate::{Error, Model, Result, files};

const DEFAULT_TOLERANCE: Percent = Percent(0.5);

/// What to check. The default only reports the errors.
#[derive(Debug, Clone, Default)]
pub(crate) struct Request {
    /// Without them, the baseline's bands, or else the default ones.
    pub bands: Option<Bands>,
    pub limits: Limits,
    pub baseline: Option<PathBuf>,
    /// The points of RMSPE that a run may gain in a band over the baseline.
    pub tolerance: Option<Percent>,
    /// Write the baseline instead of checking against it.
    pub update_baseline: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub(crate) struct Judgement {
    /// Absent where nothing was checked, so that it cannot pass by default.
    pub passed: Option<bool>,
    #[serde(flatten)]
    pub validation: Validation,
    pub checks: Vec<GateCheck>,
    pub baseline_updated: bool,
    /// What would have failed against the baseline that was just replaced.
    pub accepted: Vec<GateCheck>,
}

impl Judgement {
    pub(crate) fn failures(&self) -> impl Iterator<Item = &GateCheck> {
        self.checks.iter().filter(|check| check.has_failed())
    }

    /// Why the gate failed, in short, if it did.
    pub(crate) fn failure(&self) -> Option<Error> {
        let describe = |check: &GateCheck| match (&check.run, &check.band) {
            (Some(run), Some(band)) => format!("{run} ({band})"),
            (Some(subject), None) | (None, Some(subject)) => {
                format!("{subject} ({})", check.message)
            }
            (None, None) => check.message.clone(),
        };
        let failures: Vec<String> = self.failures().map(describe).collect();
        let fix = match self.failures().next()?.rule {
            Rule::NotEmpty => "give at least one run that can be predicted",
            Rule::Predictable => "see the warnings above, or choose the runs with --run",
            Rule::Limit => "calibrate on runs like these, or check them with `collcost diagnose`",
            Rule::Baseline => {
                "undo the change or, if it is meant, record it with --update-baseline"
            }
        };
        Some(Error::new(format!("the gate failed: {}", some_of(&failures)), fix))
    }
}

impl Request {
    /// Predicts `set` and judges it. An updated baseline never overwrites one of `inputs`.
    pub(crate) fn run(&self, set: &RunSet, model: &Model, inputs: &[PathBuf]) -> Result<Judgement> {
        let recorded = self.baseline.as_deref().map(|path| self.read(path)).transpose()?.flatten();
        let recorded_bands = recorded.as_ref().map(|baseline| baseline.bands.clone());
        let bands = self.bands.clone().or(recorded_bands).unwrap_or_default();
        self.limits.refuse_unknown_bands(&bands)?;
        let mut validation = Validation::new(set, model, bands)?;

        let (mut gate, mut superseded) = (Gate::default(), Gate::default());
        if validation.runs.is_empty() {
            let message = "there is no run to check";
            gate.checks.push(GateCheck::new(Rule::NotEmpty, Verdict::Failed, message));
        } else {
            self.limits.check(&validation, &mut gate);
        }
        let baseline_updated = self.update(&validation, inputs)?;
        if let Some(recorded) = recorded.filter(|baseline| baseline.bands == validation.bands) {
            let gate = if baseline_updated { &mut superseded } else { &mut gate };
            recorded.check(&validation, self.tolerance.unwrap_or(DEFAULT_TOLERANCE), gate);
        }
        validation.warnings.extend(gate.warnings);
        Ok(Judgement {
            passed: (!gate.checks.is_empty())
                .then(|| !gate.checks.iter().any(GateCheck::has_failed)),
            validation,
            checks: gate.checks,
            baseline_updated,
            accepted: superseded.checks.into_iter().filter(GateCheck::has_failed).collect(),
        })
    }

    /// An update reads the old file too, so that it never replaces anything but a baseline.
    fn read(&self, path: &Path) -> Result<Option<Baseline>> {
        let refuse =
            |cause: String, fix| Err(Error::new(cause, fix).in_file(files::display_name(path)));
        let is_blank =
            || std::fs::metadata(path).ok().is_none_or(|it| it.is_file() && it.len() == 0);
        match self.update_baseline {
            true if files::is_stdin(path) => {
                return refuse("it cannot be updated".into(), "give --baseline a file");
            }
            true if is_blank() => return Ok(None),
            false if !files::is_stdin(path) && is_blank() => {
                return refuse(
                    "there is no baseline here".into(),
                    "create it with --update-baseline",
                );
            }
            _ => {}
        }
        let baseline = Baseline::read(path)?;
        match &self.bands {
            Some(bands) if *bands != baseline.bands && !self.update_baseline => refuse(
                format!("the baseline's bands have the edges {}, not {bands}", baseline.bands),
                "leave --bands out, or record the new bands with --update-baseline",
            ),
            _ => Ok(Some(baseline)),
        }
    }

    fn update(&self, validation: &Validation, inputs: &[PathBuf]) -> Result<bool> {
        match &self.baseline {
            Some(path) if self.update_baseline && !validation.runs.is_empty() => {
                let text = Baseline::of(validation).to_string();
                files::write_atomically(path, text.as_bytes(), inputs).map(|()| true)
            }
            _ => Ok(false),
        }
    }
}
