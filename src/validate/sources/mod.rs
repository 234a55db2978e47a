//! From the paths that a user gives to the runs in them.

mod logs;
mod names;

use std::collections::HashSet;
use std::fmt::Display;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::{RunSet, Warning};
use crate::measure::dataset::{self, Entry};
use crate::measure::log::{self, Contradiction, ReadOptions, select_named};
use crate::measure::{Measurement, is_toml};
use crate::topology::ClusterSpec;
use crate::{Error, Forced, Result, files};

/// Where the measured runs are. The default is the built-in datasets.
#[derive(Debug, Clone, Default)]
pub(crate) struct Sources {
    /// Datasets, logs, cluster files, and folders of them.
    pub paths: Vec<PathBuf>,
    /// The hardware of the logs.
    pub cluster: Option<ClusterSpec>,
    /// If not, its keys are laid over the cluster file that lies beside the logs.
    pub is_cluster_whole: bool,
    /// The file that `cluster` was read from.
    pub cluster_file: Option<PathBuf>,
    pub options: ReadOptions,
    /// Choices that held in every run, where its log does not show them.
    pub forced: Forced,
}

impl Sources {
    pub(crate) fn read(&self) -> Result<RunSet> {
        let (mut set, contradictions) = self.read_with_contradictions()?;
        set.warnings.extend(contradictions.iter().map(|it| Warning::Reading(it.to_string())));
        Ok(set)
    }

    /// Keeps contradictions out of the warnings, for a caller that settles them itself.
    pub(crate) fn read_with_contradictions(&self) -> Result<(RunSet, Vec<Contradiction>)> {
        let mut set = RunSet { forced: self.forced, ..RunSet::default() };
        set.files.extend(self.cluster_file.clone());
        let mut entries = if self.paths.is_empty() { dataset::builtin().to_vec() } else { vec![] };
        let (mut logs, mut settings) = (Vec::new(), Vec::new());
        for path in &self.paths {
            if dataset::is_dataset(path) {
                self.refuse_logs_among_datasets(path)?;
                entries.extend(dataset::load(path)?);
                set.files.extend(of_kind(dataset::files_in(path)?, "dataset")?);
            } else if is_toml(path) && !path.is_dir() {
                settings.push(path.clone());
            } else {
                logs.push(path.clone());
            }
        }
        let cluster_files = of_kind(settings.clone(), "cluster")?;
        if let Some(other) = settings.iter().find(|path| !cluster_files.contains(path)) {
            let fix = "give it to its own flag, such as --calibration or --baseline";
            return Err(Error::new("it holds no runs and no cluster", fix).in_file(other.display()));
        }
        let contradictions = if logs.is_empty() {
            self.refuse_what_needs_logs(&entries, &cluster_files)?;
            Vec::new()
        } else {
            self.add_logs(&logs, &cluster_files, &mut set)?
        };
        let wanted = self.options.collective;
        entries.retain(|entry| wanted.is_none_or(|it| it == entry.collective.into()));
        if logs.is_empty() {
            select_named(&mut entries, |entry| &entry.id, &self.options.runs)?;
        }
        set.add_entries(entries);
        set.runs.iter_mut().try_for_each(|run| self.force(&mut run.measurement))?;
        refuse_repeats(&set)?;
        Ok((set, contradictions))
    }

    /// Adds the choices that the user says held, and refuses one that the run itself contradicts.
    pub(crate) fn force(&self, run: &mut Measurement) -> Result<()> {
        fn merged<T: PartialEq + Display>(shown: Option<T>, said: Option<T>) -> Result<Option<T>> {
            match (shown, said) {
                (Some(shown), Some(said)) if shown != said => Err(Error::new(
                    format!("it forced {shown}, and not {said}"),
                    "leave the flag out, or choose the runs with --run",
                )),
                (shown, said) => Ok(shown.or(said)),
            }
        }
        let (shown, said) = (run.forced, self.forced);
        let about = |error: Error| error.about(&run.name);
        run.forced = Forced {
            algorithm: merged(shown.algorithm, said.algorithm).map_err(about)?,
            protocol: merged(shown.protocol, said.protocol).map_err(about)?,
            channels: merged(shown.channels, said.channels).map_err(about)?,
        };
        Ok(())
    }

    /// A folder is read as datasets or as logs, and neither may be passed over in silence.
    pub(crate) fn refuse_logs_among_datasets(&self, path: &Path) -> Result<()> {
        let logs = path.is_dir().then(|| log::read(&[path.into()], &self.options).ok()).flatten();
        match logs.as_ref().and_then(|logs| logs.runs.first()) {
            Some(run) => Err(Error::new(
                format!("the folder holds datasets, and also logs such as {}", run.file),
                "give the files by name, or keep each kind in a folder of its own",
            )
            .in_file(path.display())),
            None => Ok(()),
        }
    }

    fn refuse_what_needs_logs(&self, entries: &[Entry], cluster_files: &[PathBuf]) -> Result<()> {
        let (cause, fix) = if entries.is_empty() {
            (
                "no log or dataset run is given",
                "give logs, a dataset, or no path for the built-in ones",
            )
        } else if self.cluster.is_some() || !cluster_files.is_empty() {
            (
                "a dataset describes its own hardware",
                "give the logs that ran on this cluster, or no cluster",
            )
        } else {
            return Ok(());
        };
        Err(Error::new(cause, fix))
    }
}

/// Those TOML files whose `kind` is `wanted`. Only a cluster file may leave its kind out.
fn of_kind(paths: Vec<PathBuf>, wanted: &str) -> Result<Vec<PathBuf>> {
    #[derive(Deserialize)]
    struct Header {
        kind: Option<String>,
    }
    let mut found = Vec::new();
    for path in paths {
        let header: Header = files::parse_toml(&files::read_text(&path)?)
            .map_err(|it| it.in_file(path.display()))?;
        if header.kind.as_deref().unwrap_or("cluster") == wanted {
            found.push(path);
        }
    }
    Ok(found)
}

/// A baseline knows a run by its name alone.
fn refuse_repeats(set: &RunSet) -> Result<()> {
    let mut names = HashSet::new();
    match set.runs.iter().map(|run| &run.measurement.name).find(|&name| !names.insert(name)) {
        Some(name) => {
            Err(Error::new(format!("two runs are called `{name}`"), "give it once, or rename one"))
        }
        None => Ok(()),
    }
}
