//! The measured runs that a validation covers, and those that it sets aside.

use std::path::PathBuf;

use serde::Serialize;

use super::Warning;
use crate::measure::Measurement;
use crate::measure::dataset::{Entry, Health};
use crate::{Error, Forced, Model, Result};

#[derive(Debug, Clone, Default)]
pub(crate) struct RunSet {
    pub runs: Vec<Run>,
    pub left_out: Vec<LeftOut>,
    pub warnings: Vec<Warning>,
    /// The files that were read, which no output may overwrite.
    pub files: Vec<PathBuf>,
    /// Why the first log of a modelled collective does not fit on the described hardware.
    pub misfit: Option<Error>,
    /// What the user says was forced in every run.
    pub forced: Forced,
}

/// A choice that none of `runs` can have made is a slip, where one that some lack is not.
pub(crate) fn refuse_impossible<'a>(
    forced: Forced,
    runs: impl IntoIterator<Item = &'a Measurement>,
    model: &Model,
) -> Result<()> {
    let mut first_refusal = None;
    for run in runs.into_iter().filter(|_| forced != Forced::default()) {
        match model.uncalibrated().predictor(&run.cluster, run.collective, forced) {
            Ok(_) => return Ok(()),
            Err(error) => first_refusal.get_or_insert(error.about(&run.name)),
        };
    }
    first_refusal.map_or(Ok(()), Err)
}

#[derive(Debug, Clone)]
pub(crate) struct Run {
    pub measurement: Measurement,
    /// What fitted defaults know a dataset's run by. A log has none.
    pub origin: Option<String>,
}

/// A run outside the gate.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub(crate) struct LeftOut {
    pub name: String,
    pub reason: String,
    /// A dataset may list what cannot be predicted, but whoever gives a log wants it checked.
    #[serde(skip)]
    pub is_log: bool,
}

impl LeftOut {
    pub(super) fn new(name: &str, reason: impl Into<String>) -> Self {
        Self { name: name.into(), reason: reason.into(), is_log: false }
    }

    pub(super) fn log(name: &str, reason: impl Into<String>) -> Self {
        Self { is_log: true, ..Self::new(name, reason) }
    }
}

impl RunSet {
    pub(super) fn add_entries(&mut self, entries: impl IntoIterator<Item = Entry>) {
        for entry in entries {
            let origin = Some(entry.origin());
            match entry.measurement {
                _ if entry.health == Health::Faulty => {
                    let cause = entry
                        .cause
                        .map(|cause| format!(" ({})", cause.trim_end_matches('.')))
                        .unwrap_or_default();
                    self.left_out.push(LeftOut::new(&entry.id, format!("Labelled faulty{cause}")));
                }
                Ok(measurement) => self.runs.push(Run { measurement, origin }),
                Err(reason) => self.left_out.push(LeftOut::new(&entry.id, reason)),
            }
        }
    }
}
