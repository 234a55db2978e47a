//! The files in a folder of logs or datasets.

use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::{Result, files};

/// Every file that is not hidden, to any depth and through links, sorted by name.
/// A broken link is listed too, so that its reader reports it.
pub(super) fn files_under(folder: &Path) -> Result<Vec<PathBuf>> {
    let is_shown = |path: &Path| {
        let name = path.file_name().unwrap_or_default();
        path == folder || !name.as_encoded_bytes().starts_with(b".")
    };
    let walk = WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter();
    let mut paths = Vec::new();
    for entry in walk.filter_entry(|entry| is_shown(entry.path())) {
        match entry {
            Ok(entry) if entry.file_type().is_file() => paths.push(entry.into_path()),
            Ok(_) => {}
            // A link back to a folder above it holds nothing new.
            Err(error) if error.loop_ancestor().is_some() => {}
            Err(error) => match error.path().filter(|path| path.is_symlink()) {
                Some(link) => paths.extend(is_shown(link).then(|| link.to_owned())),
                None => return Err(files::unreadable(folder, &error.into())),
            },
        }
    }
    Ok(paths)
}

pub(crate) fn is_toml(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml"))
}
