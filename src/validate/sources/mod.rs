//! From the paths that a user gives to the runs in them.

mod logs;
mod names;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::{RunSet, Warning};
use crate::measure::dataset::{self, Entry};
use crate::measure::log::{Contradiction, ReadOptions, select_named};
use crate::topology::ClusterSpec;
use crate::{Error, Result, files};

/// Where the measured runs are. The default is the built-in datasets.
#[derive(Debug, Clone, Default)]
pub(crate) struct Sources {
    /// Datasets, logs, cluster files, and folders of them.
    pub paths: Vec<PathBuf>,
    /// The hardware of the logs. Keys with no file or preset of their own are laid over the cluster
    /// file that lies beside the logs.
    pub cluster: Option<ClusterSpec>,
    /// The file that `cluster` was read from.
    pub cluster_file: Option<PathBuf>,
    pub options: ReadOptions,
}

impl Sources {
    pub(crate) fn read(&self) -> Result<RunSet> {
        let (mut set, contradictions) = self.read_with_contradictions()?;
        set.warnings.extend(contradictions.iter().map(|it| Warning::Reading(it.to_string())));
        Ok(set)
    }

    /// Keeps contradictions out of the warnings, for a caller that settles them itself.
    pub(crate) fn read_with_contradictions(&self) -> Result<(RunSet, Vec<Contradiction>)> {
        let mut set = RunSet::default();
        set.files.extend(self.cluster_file.clone());
        let mut entries = if self.paths.is_empty() { dataset::builtin().to_vec() } else { vec![] };
        let (mut logs, mut settings) = (Vec::new(), Vec::new());
        for path in &self.paths {
            if dataset::is_dataset(path) {
                entries.extend(dataset::load(path)?);
                set.files.extend(of_kind(dataset::files_in(path)?, "dataset")?);
            } else if is_toml(path) {
                settings.push(path.clone());
            } else {
                logs.push(path.clone());
            }
        }
        let cluster_files = of_kind(settings, "cluster")?;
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
        refuse_repeats(&set)?;
        Ok((set, contradictions))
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

fn is_toml(path: &Path) -> bool {
    !path.is_dir() && path.extension().is_some_and(|it| it.eq_ignore_ascii_case("toml"))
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
