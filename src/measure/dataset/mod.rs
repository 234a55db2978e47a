//! Published measurements with their hardware and credit: the built-in ones, and users' files.

mod format;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use include_dir::{Dir, include_dir};

use super::Measurement;
use super::folder::{files_under, is_toml};
use crate::collective::named_enum;
use crate::{Collective, Error, Result, files};

/// One published run.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Entry {
    pub id: String,
    /// Runs of one cluster share it.
    pub site: String,
    pub collective: Collective,
    /// Where it was published.
    pub source: Option<String>,
    /// Who published it.
    pub credit: Option<String>,
    pub notes: Option<String>,
    /// Variables and flags that the run set.
    pub env: Option<String>,
    /// Model-labelled in the built-in datasets, as `cause` is.
    pub health: Health,
    pub cause: Option<String>,
    /// Keys that the source does not state.
    pub inferred: Vec<String>,
    /// Whether settings that change NCCL's speed were moved from their defaults.
    pub tuned: bool,
    /// Whether the switches reduced.
    pub sharp: bool,
    /// When false, the measurement's launch mode is only the default.
    pub launch_is_stated: bool,
    /// The run, or why its hardware is not known well enough to predict it.
    pub measurement: std::result::Result<Measurement, String>,
}

impl Entry {
    /// What fitted defaults know it by.
    pub(crate) fn origin(&self) -> String {
        self.source.clone().unwrap_or_else(|| format!("{} at {}", self.id, self.site))
    }
}

named_enum! {
    pub(crate) enum Health as "health" {
        Healthy = "healthy",
        Faulty = "faulty",
        Unknown = "unknown",
    }
}

/// The runs of `datasets/`, by site.
pub(crate) fn builtin() -> &'static [Entry] {
    static FILES: Dir = include_dir!("$CARGO_MANIFEST_DIR/datasets/runs");
    static ENTRIES: LazyLock<Vec<Entry>> = LazyLock::new(|| {
        let mut files: Vec<_> = FILES.files().filter(|file| is_toml(file.path())).collect();
        files.sort_by_key(|file| file.path());
        let texts = files.iter().map(|file| String::from_utf8_lossy(file.contents()));
        texts.flat_map(|text| format::parse(&text).expect("the datasets are tested")).collect()
    });
    &ENTRIES
}

/// The runs of a dataset file, or of all those in a folder. A baseline among them is skipped.
pub(crate) fn load(path: &Path) -> Result<Vec<Entry>> {
    let (mut entries, mut ids) = (Vec::new(), HashSet::new());
    for file in files_in(path)? {
        let text = files::read_text(&file)?;
        if file != path && format::kind(&text).as_deref() == Some("baseline") {
            continue;
        }
        let in_file = |error: Error| error.in_file(files::display_name(&file));
        for entry in format::parse(&text).map_err(in_file)? {
            if !ids.insert(entry.id.clone()) {
                let cause = format!("two runs have the id `{}`", entry.id);
                return Err(in_file(Error::new(cause, "rename one, or remove the copy")));
            }
            entries.push(entry);
        }
    }
    Ok(entries)
}

/// The runs of all `paths`, or the built-in ones if there are none, and the files that held them.
pub(crate) fn load_all(paths: &[PathBuf]) -> Result<(Vec<Entry>, Vec<PathBuf>)> {
    if paths.is_empty() {
        return Ok((builtin().to_vec(), Vec::new()));
    }
    let entries: Vec<Vec<Entry>> = paths.iter().map(|path| load(path)).collect::<Result<_>>()?;
    let files: Vec<Vec<PathBuf>> =
        paths.iter().map(|path| files_in(path)).collect::<Result<_>>()?;
    Ok((entries.concat(), files.concat()))
}

/// Refuses a site that is not there, since a slip would leave its runs in.
pub(crate) fn without_sites<'a>(entries: &'a [Entry], sites: &[String]) -> Result<Vec<&'a Entry>> {
    let known: std::collections::BTreeSet<&str> =
        entries.iter().map(|it| it.site.as_str()).collect();
    match sites.iter().find(|site| !known.contains(site.as_str())) {
        Some(site) => Err(Error::unknown("site", site, known)),
        None => Ok(entries.iter().filter(|entry| !sites.contains(&entry.site)).collect()),
    }
}

/// Whether `path` is a dataset file, or a folder that holds one.
pub(crate) fn is_dataset(path: &Path) -> bool {
    let is_one = |file: &PathBuf| {
        let kind = || format::kind(&files::read_text(file).ok()?);
        is_toml(file) && kind().as_deref() == Some(format::KIND)
    };
    files_in(path).is_ok_and(|files| files.iter().any(is_one))
}

/// The files that [`load`] reads.
pub(crate) fn files_in(path: &Path) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    Ok(files_under(path)?.into_iter().filter(|file| is_toml(file)).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_embedded_runs_are_those_of_the_folder_and_all_have_credit() {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("datasets");
        assert!(is_dataset(&folder));
        assert_eq!(load(&folder).unwrap(), builtin());
        assert!(!builtin().is_empty());
        assert!(builtin().iter().all(|entry| entry.source.is_some() && entry.credit.is_some()));
    }
}
