//! The runs to fit: from logs, datasets, built-in runs or an earlier calibration.

use std::path::{Path, PathBuf};

use super::Warning;
use super::file::Contents;
use crate::measure::Measurement;
use crate::measure::dataset::{self, Entry};
use crate::measure::log::{self, ReadOptions, Run, Selector};
use crate::topology::{ClusterSpec, gpu_for_device};
use crate::{Error, Result, files};

#[derive(Debug, Default)]
pub(crate) struct Inputs {
    pub runs: Vec<Measurement>,
    pub warnings: Vec<Warning>,
    /// The files that were read, which no output may overwrite.
    pub files: Vec<PathBuf>,
}

impl Inputs {
    /// `hardware` is that of the logs. Datasets and calibrations describe their own.
    pub(crate) fn read(
        paths: &[PathBuf],
        hardware: Option<&ClusterSpec>,
        options: &ReadOptions,
    ) -> Result<Self> {
        let mut inputs = Self { files: paths.to_vec(), ..Self::default() };
        let mut logs = Vec::new();
        for path in paths {
            if !inputs.add_described(path)? {
                logs.push(path.clone());
            }
        }
        if hardware.is_some() && logs.is_empty() {
            inputs.warnings.push(Warning::ClusterUnused);
        }
        inputs.runs.retain(|run| {
            options.collective.is_none_or(|it| it.modelled() == Some(run.collective))
        });
        if logs.is_empty() {
            inputs.select(&options.runs)?;
        } else {
            inputs.add_logs(&logs, hardware.unwrap_or(&ClusterSpec::default()), options)?;
        }
        Ok(inputs)
    }

    /// Adds `path` if it is of a kind that describes its own hardware, and says whether it was.
    fn add_described(&mut self, path: &Path) -> Result<bool> {
        if !path.exists() && !files::is_stdin(path) {
            let built_in = dataset::builtin().iter().find(|entry| path == Path::new(&entry.id));
            return Ok(built_in.map(|entry| self.add_entry(entry.clone())).is_some());
        }
        if dataset::is_dataset(path) {
            self.files.extend(dataset::files_in(path)?);
            dataset::load(path)?.into_iter().for_each(|entry| self.add_entry(entry));
        } else if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml")) {
            let contents = Contents::parse(&files::read_text(path)?);
            self.runs.extend(contents.map_err(|error| error.in_file(path.display()))?.runs);
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    fn add_entry(&mut self, entry: Entry) {
        match entry.measurement {
            Ok(run) => self.runs.push(run),
            Err(reason) => self.warnings.push(Warning::LeftOut { run: entry.id, reason }),
        }
    }

    fn select(&mut self, selectors: &[Selector]) -> Result<()> {
        let names: Vec<String> = self.runs.iter().map(|run| run.name.clone()).collect();
        let mut wanted = Vec::new();
        for selector in selectors {
            let chosen: Vec<&String> = match selector {
                Selector::Numbers(first, last) => {
                    names.iter().take(*last).skip(first - 1).collect()
                }
                Selector::Name(name) => names.iter().filter(|own| *own == name).collect(),
            };
            if chosen.is_empty() {
                return Err(Error::unknown(
                    "run",
                    &selector.to_string(),
                    names.iter().map(String::as_str),
                ));
            }
            wanted.extend(chosen);
        }
        self.runs.retain(|run| selectors.is_empty() || wanted.contains(&&run.name));
        Ok(())
    }

    fn add_logs(
        &mut self,
        paths: &[PathBuf],
        spec: &ClusterSpec,
        options: &ReadOptions,
    ) -> Result<()> {
        let logs = log::read(paths, options)?.require_tables()?;
        self.warnings
            .extend(logs.notices.iter().map(|notice| Warning::Reading(notice.to_string())));
        for path in paths.iter().filter(|path| path.is_dir()) {
            let inside = logs.runs.iter().map(|run| PathBuf::from(&run.file));
            self.files.extend(inside.filter(|file| file.starts_with(path)));
        }
        for run in &logs.runs {
            if run.collective.modelled().is_some() {
                self.add_run(run, spec)?;
            } else {
                let reason = format!("{} is not modelled.", run.collective);
                self.warnings.push(Warning::LeftOut { run: run.name.clone(), reason });
            }
        }
        Ok(())
    }

    fn add_run(&mut self, run: &Run, spec: &ClusterSpec) -> Result<()> {
        let hardware = match run.nodes {
            None if spec.names_gpu() => spec.resolve_hardware(),
            nodes => {
                let nodes = nodes.unwrap_or(1).max(1);
                spec.resolve_for_log(run.gpu.as_deref(), nodes, run.ranks.div_ceil(nodes))
            }
        };
        let hardware = hardware.map_err(|error| error.about(&run.name))?;
        let described = hardware.node.gpu.name.clone();
        let shown =
            run.gpu.as_deref().and_then(gpu_for_device).filter(|shown| shown.name != described);
        let warning = shown.map(|shown| Warning::OtherGpu { shown: shown.name.clone(), described });
        self.warnings.extend(warning.filter(|warning| !self.warnings.contains(warning)));
        self.runs.push(run.measurement(&hardware)?);
        Ok(())
    }
}
