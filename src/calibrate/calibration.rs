//! A fitted model, with the rows that it was fitted on.

use std::path::Path;

use crate::measure::{Measurement, Row};
use crate::{Error, Model, Result};

#[derive(Debug, Clone)]
pub(crate) struct Calibration {
    measurements: Vec<Measurement>,
    model: Model,
}

impl Calibration {
    pub(crate) fn load(_path: &Path) -> Result<Self> {
        Err(Error::new("calibration files cannot be read yet", "leave `--calibration` out"))
    }

    pub(crate) fn model(&self) -> Model {
        self.model.clone()
    }

    /// Whether the fit saw this `row` of `run`, whatever the run is called now.
    pub(crate) fn saw(&self, run: &Measurement, row: &Row) -> bool {
        self.measurements
            .iter()
            .any(|own| own.collective == run.collective && own.rows.contains(row))
    }
}
