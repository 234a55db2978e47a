//! What several commands take: a cluster, a model, forced choices, reading options, a workload.

use std::path::PathBuf;
use std::str::FromStr;

use pyo3::prelude::*;

use super::outcome::Inputs;
use super::work::detached;
use crate::calibrate::{Calibration, ChosenModel, ModelChoice};
use crate::measure::log::ReadOptions;
use crate::plan::step::workload;
use crate::report::check_path;
use crate::topology::ClusterSpec;
use crate::topology::spec::values::count;
use crate::validate::Sources;
use crate::{Error, Result};

/// The value of an optional argument.
pub(super) fn parsed<T: FromStr<Err = Error>>(text: Option<&str>) -> Result<Option<T>> {
    text.map(str::parse).transpose()
}

fn counted(name: &str, text: Option<&str>) -> Result<Option<u32>> {
    text.map(count).transpose().map_err(|error| error.about(name))
}

fn table(json: &str) -> Result<toml::Table> {
    serde_json::from_str(json).map_err(|_| {
        let fix = "leave out any key whose value is None, NaN, infinite or huge";
        Error::new("the dict holds a value that a TOML file cannot", fix)
    })
}

#[pyclass(frozen, module = "collcost._native")]
#[derive(Default)]
pub(super) struct Cluster {
    pub spec: ClusterSpec,
    pub file: Inputs,
}

#[pymethods]
impl Cluster {
    #[new]
    fn new(preset: Option<&str>) -> PyResult<Self> {
        let spec = preset.map(ClusterSpec::preset).transpose()?.unwrap_or_default();
        Ok(Self { spec, ..Self::default() })
    }

    #[staticmethod]
    fn load(path: PathBuf) -> PyResult<Self> {
        Ok(Self { spec: ClusterSpec::load(&path)?, file: Inputs::new([path]) })
    }

    #[staticmethod]
    fn from_json(json: &str) -> PyResult<Self> {
        Ok(Self { spec: ClusterSpec::from_table(&table(json)?)?, ..Self::default() })
    }

    fn with_keys(&self, keys: Vec<(String, String)>) -> PyResult<Self> {
        let mut spec = self.spec.clone();
        keys.iter().try_for_each(|(key, value)| spec.set(key, value))?;
        Ok(Self { spec, file: self.file.clone() })
    }

    fn summary(&self) -> PyResult<Vec<(String, String)>> {
        Ok(self.spec.resolve()?.summary())
    }
}

#[pyclass(frozen, module = "collcost._native")]
pub(super) struct Model {
    pub chosen: ChosenModel,
    /// The fit that it came from, which can be saved.
    pub fitted: Option<Calibration>,
    pub files: Inputs,
}

#[pymethods]
impl Model {
    #[new]
    fn new(
        py: Python,
        name: Option<&str>,
        calibration: Option<PathBuf>,
        defaults: Option<PathBuf>,
        parameters: Vec<String>,
    ) -> PyResult<Self> {
        let choice = ModelChoice { formulas: parsed(name)?, calibration, defaults, parameters };
        Ok(Self {
            chosen: detached(py, || choice.load())?,
            fitted: None,
            files: Inputs::new(choice.inputs()),
        })
    }

    fn describe(&self) -> (&str, Vec<String>) {
        (self.chosen.model.formulas().name(), self.chosen.assumptions.clone())
    }

    fn save_calibration(&self, path: PathBuf) -> PyResult<()> {
        let absent = || Error::new("this model is not calibrated", "calibrate it first");
        check_path(&path, &self.files.0)?;
        Ok(self.fitted.as_ref().ok_or_else(absent)?.save(&path, &self.files.0)?)
    }
}

#[pyclass(frozen, module = "collcost._native")]
pub(super) struct Forced(pub crate::Forced);

#[pymethods]
impl Forced {
    #[new]
    fn new(algo: Option<&str>, proto: Option<&str>, channels: Option<&str>) -> PyResult<Self> {
        Ok(Self(crate::Forced {
            algorithm: parsed(algo)?,
            protocol: parsed(proto)?,
            channels: counted("channels", channels)?,
        }))
    }
}

#[pyclass(frozen, module = "collcost._native")]
pub(super) struct Reading(pub ReadOptions);

#[pymethods]
impl Reading {
    #[new]
    #[pyo3(signature = (
        *, run=None, collective=None, ranks=None, nodes=None, time_unit=None, size_unit=None,
        binary_sizes=None, decimal_mark=None, time_column=None,
    ))]
    #[expect(clippy::too_many_arguments, reason = "they are Python's keywords")]
    fn new(
        run: Option<&str>,
        collective: Option<&str>,
        ranks: Option<&str>,
        nodes: Option<&str>,
        time_unit: Option<&str>,
        size_unit: Option<&str>,
        binary_sizes: Option<&str>,
        decimal_mark: Option<&str>,
        time_column: Option<String>,
    ) -> PyResult<Self> {
        let runs = run.into_iter().flat_map(|list| list.split(',')).map(str::parse);
        Ok(Self(ReadOptions {
            runs: runs.collect::<Result<_>>()?,
            collective: parsed(collective)?,
            ranks: counted("ranks", ranks)?,
            nodes: counted("nodes", nodes)?,
            time_unit: parsed(time_unit)?,
            size_unit: parsed(size_unit)?,
            binary_sizes: binary_sizes.map_or(Ok(false), crate::topology::spec::values::flag)?,
            decimal_mark: parsed(decimal_mark)?,
            time_column,
        }))
    }
}

impl Reading {
    pub(super) fn sources(
        &self,
        paths: Vec<PathBuf>,
        cluster: Option<&Cluster>,
        forced: &Forced,
    ) -> Sources {
        Sources {
            paths,
            cluster: cluster.map(|cluster| cluster.spec.clone()),
            cluster_file: cluster.and_then(|cluster| cluster.file.0.first().cloned()),
            is_cluster_whole: cluster.is_some(),
            options: self.0.clone(),
            forced: forced.0,
        }
    }
}

#[pyclass(frozen, module = "collcost._native")]
pub(super) struct Workload {
    pub workload: workload::Workload,
    pub file: Inputs,
}

#[pymethods]
impl Workload {
    #[staticmethod]
    fn load(path: PathBuf) -> PyResult<Self> {
        Ok(Self { workload: workload::Workload::load(&path)?, file: Inputs::new([path]) })
    }

    #[staticmethod]
    fn from_json(json: &str) -> PyResult<Self> {
        let workload = workload::Workload::parse(&table(json)?.to_string(), "workload")?;
        Ok(Self { workload, file: Inputs::default() })
    }

    fn with_keys(&self, keys: Vec<(String, String)>) -> PyResult<Self> {
        let mut workload = self.workload.clone();
        keys.iter().try_for_each(|(key, value)| workload.keys.set(key, value))?;
        Ok(Self { workload, file: self.file.clone() })
    }
}
