//! A command's result, ready for any format.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use pyo3::prelude::*;
use serde::Serialize;
use serde_json::Value;

use super::work::detached;
use crate::report::{
    Document, Format, ImageFormat, Report, check_path, printable_message, unwritable,
};
use crate::{Result, files};

#[pyclass(frozen, module = "collcost._native")]
pub(super) struct Outcome {
    result: Value,
    rows: Vec<Value>,
    document: Document,
    #[pyo3(get)]
    warnings: Vec<String>,
    inputs: Inputs,
}

/// Files that were read, which nothing may overwrite.
#[derive(Debug, Clone, Default)]
pub(super) struct Inputs(pub Vec<PathBuf>);

impl Inputs {
    /// The paths are made absolute, since the working folder may change before anything is saved.
    pub(super) fn new(paths: impl IntoIterator<Item = PathBuf>) -> Self {
        Self(paths.into_iter().filter_map(|path| path.canonicalize().ok()).collect())
    }
}

impl Outcome {
    /// `result` is the JSON, `rows` the CSV, and `document` everything else.
    pub(super) fn new(
        result: &impl Serialize,
        rows: &[impl Serialize],
        warnings: &[impl Display],
        document: Document,
    ) -> Result<Self> {
        let rows: serde_json::Result<_> = rows.iter().map(serde_json::to_value).collect();
        let outcome = Self {
            result: serde_json::to_value(result).map_err(unwritable)?,
            rows: rows.map_err(unwritable)?,
            document,
            warnings: Vec::new(),
            inputs: Inputs::default(),
        };
        Ok(outcome.warning_of(warnings))
    }

    pub(super) fn warning_of(mut self, warnings: &[impl Display]) -> Self {
        self.warnings.extend(warnings.iter().map(|it| printable_message(&it.to_string())));
        Self { document: self.document.warnings(warnings), ..self }
    }

    pub(super) fn read_from(mut self, inputs: &Inputs) -> Self {
        self.inputs.0.extend_from_slice(&inputs.0);
        self
    }

    fn export(&self, format: Format) -> Result<String> {
        format.export(&Report::new(&self.result, &self.rows, || self.document.clone()))
    }

    fn write(&self, path: &Path, contents: &[u8]) -> Result<()> {
        check_path(path, &self.inputs.0)?;
        files::write_atomically(path, contents, &self.inputs.0)
    }
}

#[pymethods]
impl Outcome {
    fn json(&self) -> String {
        self.result.to_string()
    }

    fn rows_json(&self) -> PyResult<String> {
        Ok(serde_json::to_string(&self.rows).map_err(unwritable)?)
    }

    fn table(&self) -> PyResult<String> {
        Ok(self.export(Format::Table)?)
    }

    fn markdown(&self) -> PyResult<String> {
        Ok(self.export(Format::Markdown)?)
    }

    fn save_report(&self, py: Python, path: PathBuf) -> PyResult<()> {
        detached(py, || self.write(&path, self.export(Format::of_path(&path)?)?.as_bytes()))
    }

    fn save_plot(&self, py: Python, path: PathBuf) -> PyResult<()> {
        detached(py, || self.write(&path, &ImageFormat::of_path(&path)?.draw(&self.document)?))
    }
}
