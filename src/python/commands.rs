//! One function for each command.
#![expect(clippy::too_many_arguments, reason = "they are Python's keywords")]

use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::atomic::Ordering;

use pyo3::buffer::PyBuffer;
use pyo3::prelude::*;

use super::inputs::{Cluster, Forced, Model, Reading, Workload, parsed};
use super::outcome::{Inputs, Outcome};
use super::work::{detached, interruptible};
use crate::calibrate::{self as fitting, Calibration, ChosenModel};
use crate::diagnose::{self as diagnosing, Tolerances};
use crate::measure::log::Inspection;
use crate::model::forecast::{self, Question};
use crate::plan::step::Scenario;
use crate::plan::sweep::{self as sweeping, Subject, Sweep};
use crate::report::{printable_message, views};
use crate::{Bytes, Result, validate as validating};

#[pyfunction]
pub(super) fn parse_sizes(texts: Vec<String>) -> PyResult<Vec<u64>> {
    let lists = texts.iter().map(|text| forecast::parse_sizes(text));
    Ok(lists.collect::<Result<Vec<_>>>()?.into_iter().flatten().map(Bytes::get).collect())
}

/// Numbers are held to the limits that a size in text has.
fn checked_sizes(py: Python, buffer: &PyBuffer<u64>) -> PyResult<Vec<Bytes>> {
    let counts = buffer.to_vec(py)?;
    for extreme in [counts.iter().min(), counts.iter().max()].into_iter().flatten() {
        extreme.to_string().parse::<Bytes>()?;
    }
    Ok(counts.into_iter().map(Bytes::new).collect())
}

/// Fills `out` with the times, and returns the warnings.
#[pyfunction]
pub(super) fn times_us(
    py: Python,
    cluster: &Cluster,
    model: &Model,
    collective: &str,
    forced: &Forced,
    sizes: PyBuffer<u64>,
    out: PyBuffer<f64>,
) -> PyResult<Vec<String>> {
    let sizes = checked_sizes(py, &sizes)?;
    let cluster = cluster.spec.resolve()?;
    let predictor = model.chosen.model.predictor(&cluster, collective.parse()?, forced.0)?;
    let (times, doubts): (Vec<_>, _) = py.detach(|| {
        let times = sizes.iter().map(|&size| predictor.time(size).as_micros());
        (times.collect(), predictor.doubts(&sizes))
    });
    out.copy_from_slice(py, &times)?;
    Ok(doubts.iter().map(|it| printable_message(it)).collect())
}

#[pyfunction]
pub(super) fn predict(
    py: Python,
    cluster: &Cluster,
    model: &Model,
    collective: &str,
    forced: &Forced,
    sizes: PyBuffer<u64>,
    compare: bool,
    explain: bool,
) -> PyResult<Outcome> {
    let (collective, sizes) = (collective.parse()?, checked_sizes(py, &sizes)?);
    let question = Question { collective, forced: forced.0, sizes, compare, explain };
    detached(py, || {
        let resolved = cluster.spec.resolve()?;
        let forecast = model.chosen.forecast(&resolved, &question)?;
        let document = views::predict::document(&forecast, &resolved);
        let outcome = Outcome::new(&forecast, forecast.rows(), &forecast.warnings, document)?;
        Ok(outcome.read_from(&cluster.file).read_from(&model.files))
    })
}

#[pyfunction]
pub(super) fn read_logs(py: Python, paths: Vec<PathBuf>, reading: &Reading) -> PyResult<Outcome> {
    detached(py, || {
        let inspection = Inspection::read(&paths, &reading.0)?;
        let read = Inputs::new(inspection.files.clone());
        let (rows, warnings) = (inspection.rows(), inspection.warnings());
        let document = views::inspect::document(&inspection);
        Ok(Outcome::new(&inspection, &rows, &warnings, document)?.read_from(&read))
    })
}

#[pyfunction]
pub(super) fn calibrate(
    py: Python,
    paths: Vec<PathBuf>,
    cluster: Option<&Cluster>,
    reading: &Reading,
    model: Option<&str>,
    defaults: Option<PathBuf>,
    forced: &Forced,
    ranges: Vec<String>,
    bands: Option<&str>,
) -> PyResult<(Outcome, Model)> {
    let (formulas, bands) = (parsed(model)?, parsed(bands)?.unwrap_or_default());
    let request = fitting::Request { formulas, defaults, ranges, bands };
    detached(py, || {
        let inputs = fitting::Inputs::read(reading.sources(paths, cluster, forced))?;
        let files = Inputs::new(inputs.files.iter().chain(&request.defaults).cloned());
        let (calibration, report) = Calibration::fit(inputs, &request)?;
        let document = views::calibrate::document(&report, None);
        let outcome = Outcome::new(&report, &report.parameters, &report.warnings, document)?;
        let assumptions = vec!["The model is calibrated.".into()];
        let chosen = ChosenModel { model: calibration.model().clone(), assumptions };
        Ok((outcome.read_from(&files), Model { chosen, fitted: Some(calibration), files }))
    })
}

#[pyfunction]
pub(super) fn validate(
    py: Python,
    paths: Vec<PathBuf>,
    cluster: Option<&Cluster>,
    reading: &Reading,
    model: &Model,
    forced: &Forced,
    bands: Option<&str>,
    max_rmspe: Option<&str>,
    baseline: Option<PathBuf>,
    tolerance: Option<&str>,
) -> PyResult<Outcome> {
    let request = validating::Request {
        bands: parsed(bands)?,
        limits: parsed(max_rmspe)?.unwrap_or_default(),
        baseline,
        tolerance: parsed(tolerance)?,
        update_baseline: false,
    };
    detached(py, || {
        let set = reading.sources(paths, cluster, forced).read()?;
        let read = Inputs::new(set.files.iter().chain(&request.baseline).cloned());
        let judgement = model.chosen.validate(&request, &set, &read.0)?;
        let validation = &judgement.validation;
        let document = views::validate::document(&judgement);
        let outcome = Outcome::new(&judgement, &validation.rows(), &validation.warnings, document)?;
        Ok(outcome.read_from(&model.files).read_from(&read))
    })
}

#[pyfunction]
pub(super) fn diagnose(
    py: Python,
    paths: Vec<PathBuf>,
    against: Vec<PathBuf>,
    cluster: Option<&Cluster>,
    reading: &Reading,
    model: &Model,
    bands: Option<&str>,
    tolerance: Option<&str>,
    latency_tolerance: Option<&str>,
    min_busbw: Option<&str>,
) -> PyResult<Outcome> {
    let bands = parsed(bands)?.unwrap_or_default();
    let request = diagnosing::Request {
        logs: paths,
        against,
        options: reading.0.clone(),
        cluster: cluster.map(|cluster| cluster.spec.clone()),
        model: &model.chosen.model,
        tolerances: Tolerances::new(bands, parsed(tolerance)?, parsed(latency_tolerance)?),
        floor: parsed(min_busbw)?,
    };
    let cluster_file = cluster.map(|cluster| cluster.file.clone()).unwrap_or_default();
    detached(py, || {
        let (diagnosis, logs) = request.run()?;
        let document = views::diagnose::document(&diagnosis);
        let outcome = Outcome::new(&diagnosis, &diagnosis.findings, &diagnosis.warnings, document)?;
        Ok(outcome.by(model).read_from(&cluster_file).read_from(&Inputs::new(logs)))
    })
}

#[pyfunction]
pub(super) fn sweep(
    py: Python,
    cluster: &Cluster,
    model: &Model,
    collective: &str,
    workload: Option<&Workload>,
    forced: &Forced,
    vary: Vec<String>,
    reference: Vec<String>,
    prices: Vec<String>,
    target: Option<&str>,
    intervals: bool,
) -> PyResult<Outcome> {
    let request = sweeping::Request {
        cluster: cluster.spec.clone(),
        subject: match workload {
            Some(given) => Subject::Workload(Box::new(given.workload.clone())),
            None => Subject::Collective(collective.parse()?),
        },
        model: &model.chosen.model,
        forced: forced.0,
        vary,
        reference,
        prices,
        target: parsed(target)?,
        intervals,
    };
    let workload_file = workload.map(|given| given.file.clone()).unwrap_or_default();
    interruptible(py, |interrupted| {
        let sweep = Sweep::new(request)?;
        let result = sweep.collect(|_| match interrupted.load(Ordering::Relaxed) {
            true => ControlFlow::Break(()),
            false => ControlFlow::Continue(()),
        })?;
        let document = views::sweep::document(&sweep, &result, None);
        let outcome = Outcome::new(&result, &result.designs, &result.summary.warnings, document)?;
        Ok(outcome.by(model).read_from(&cluster.file).read_from(&workload_file))
    })
}

#[pyfunction]
pub(super) fn step(
    py: Python,
    workload: &Workload,
    cluster: &Cluster,
    model: &Model,
    forced: &Forced,
) -> PyResult<Outcome> {
    let scenario = Scenario {
        workload: workload.workload.clone(),
        cluster: cluster.spec.clone(),
        model: &model.chosen.model,
        forced: forced.0,
    };
    detached(py, || {
        let step = scenario.step()?;
        let document = views::step::document(&step);
        let outcome = Outcome::new(&step, &step.collectives, &step.warnings, document)?;
        Ok(outcome.by(model).read_from(&cluster.file).read_from(&workload.file))
    })
}

impl Outcome {
    /// Adds the doubts about the model's files, and keeps those files safe.
    fn by(self, model: &Model) -> Self {
        self.warning_of(model.chosen.model.cautions()).read_from(&model.files)
    }
}
