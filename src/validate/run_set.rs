//! The measured runs that a validation covers, and those that it sets aside.

use std::path::PathBuf;

use serde::Serialize;

use super::Warning;
use crate::measure::Measurement;
use crate::measure::dataset::{Entry, Health};

#[derive(Debug, Clone, Default)]
pub(crate) struct RunSet {
    pub runs: Vec<Run>,
    pub left_out: Vec<LeftOut>,
    pub warnings: Vec<Warning>,
    /// The files that were read, which no output may overwrite.
    pub files: Vec<PathBuf>,
}

#[derive(Debug, Clone)]
pub(crate) struct Run {
    pub measurement: Measurement,
    /// Where it was published.
    pub source: Option<String>,
}

/// A run outside the gate.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub(crate) struct LeftOut {
    pub name: String,
    pub reason: String,
}

impl LeftOut {
    pub(super) fn new(name: &str, reason: impl Into<String>) -> Self {
        Self { name: name.into(), reason: reason.into() }
    }
}

impl RunSet {
    pub(super) fn add_entries(&mut self, entries: impl IntoIterator<Item = Entry>) {
        for entry in entries {
            match entry.measurement {
                _ if entry.health == Health::Faulty => {
                    let cause = entry
                        .cause
                        .map(|cause| format!(" ({})", cause.trim_end_matches('.')))
                        .unwrap_or_default();
                    self.left_out.push(LeftOut::new(&entry.id, format!("Labelled faulty{cause}")));
                }
                Ok(measurement) => self.runs.push(Run { measurement, source: entry.source }),
                Err(reason) => self.left_out.push(LeftOut::new(&entry.id, reason)),
            }
        }
    }
}
