//! The runs to fit: from logs, datasets, built-in runs or an earlier calibration.

use std::path::{Path, PathBuf};

use super::Warning;
use super::file::{Contents, KIND};
use crate::measure::dataset::{self, Entry, Health};
use crate::measure::log::select_named;
use crate::measure::{Measurement, is_toml};
use crate::model::Formulas;
use crate::validate::Sources;
use crate::{Forced, Result, files};

#[derive(Debug, Default)]
pub(crate) struct Inputs {
    pub runs: Vec<Measurement>,
    pub warnings: Vec<Warning>,
    /// What the user says was forced in every run.
    pub forced: Forced,
    /// The model and the ranges of an earlier calibration among them.
    pub earlier: Option<(Formulas, Vec<String>)>,
    /// The files that were read, which no output may overwrite.
    pub files: Vec<PathBuf>,
}

impl Inputs {
    /// The cluster in `sources` is that of the logs. Other inputs describe their own.
    pub(crate) fn read(mut sources: Sources) -> Result<Self> {
        let mut inputs =
            Self { files: sources.paths.clone(), forced: sources.forced, ..Self::default() };
        inputs.files.extend(sources.cluster_file.clone());
        for path in std::mem::take(&mut sources.paths) {
            if !inputs.add_described(&path, &sources)? {
                sources.paths.push(path);
            }
        }
        let wanted = sources.options.collective;
        inputs.runs.retain(|run| wanted.is_none_or(|it| it == run.collective.into()));
        if sources.paths.is_empty() {
            inputs.warnings.extend(sources.cluster.is_some().then_some(Warning::ClusterUnused));
            select_named(&mut inputs.runs, |run| &run.name, &sources.options.runs)?;
        } else {
            // The fit sets contradicting runs aside, and says so itself.
            let (logs, _) = sources.read_with_contradictions()?;
            // A fit without it would pass for a fit of the whole cluster.
            logs.misfit.map_or(Ok(()), Err)?;
            inputs.runs.extend(logs.runs.into_iter().map(|run| run.measurement));
            inputs.warnings.extend(logs.warnings.iter().map(|it| Warning::Reading(it.to_string())));
            inputs.files.extend(logs.files);
        }
        inputs.runs.iter_mut().try_for_each(|run| sources.force(run))?;
        Ok(inputs)
    }

    /// Adds `path` if it is of a kind that describes its own hardware, and says whether it was.
    fn add_described(&mut self, path: &Path, sources: &Sources) -> Result<bool> {
        if !path.exists() && !files::is_stdin(path) {
            let built_in = dataset::builtin().iter().find(|entry| path == Path::new(&entry.id));
            return Ok(built_in.map(|entry| self.add_entry(entry.clone())).is_some());
        }
        if dataset::is_dataset(path) {
            sources.refuse_logs_among_datasets(path)?;
            self.files.extend(dataset::files_in(path)?);
            dataset::load(path)?.into_iter().for_each(|entry| self.add_entry(entry));
        } else if let Some(text) = calibration_text(path) {
            self.add_calibration(Contents::parse(&text).map_err(|it| it.in_file(path.display()))?);
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    pub(super) fn add_calibration(&mut self, Contents { formulas, ranges, runs, .. }: Contents) {
        self.runs.extend(runs);
        self.earlier.get_or_insert((formulas, ranges));
    }

    fn add_entry(&mut self, entry: Entry) {
        if entry.health == Health::Faulty && entry.measurement.is_ok() {
            let caution = format!(
                "{} is labelled faulty, and the fit will follow it. `--run` chooses the runs",
                entry.id
            );
            self.warnings.push(Warning::Reading(caution));
        }
        match entry.measurement {
            Ok(run) => self.runs.push(run),
            Err(reason) => self.warnings.push(Warning::LeftOut { run: entry.id, reason }),
        }
    }
}

fn calibration_text(path: &Path) -> Option<String> {
    let text = is_toml(path).then(|| files::read_text(path))?.ok()?;
    (text.parse::<toml::Table>().ok()?.get("kind")?.as_str()? == KIND).then_some(text)
}
