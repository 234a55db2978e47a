//! The format that an output path asks for, and whether it can be written.

use std::path::{Path, PathBuf};

use super::{Format, ImageFormat};
use crate::{Error, Result, files};

const REPORT_EXTENSIONS: &[(&str, Format)] = &[
    ("html", Format::Html),
    ("md", Format::Markdown),
    ("csv", Format::Csv),
    ("json", Format::Json),
    ("xml", Format::Junit),
];
const PLOT_EXTENSIONS: &[(&str, ImageFormat)] =
    &[("svg", ImageFormat::Svg), ("png", ImageFormat::Png)];

impl Format {
    pub(crate) fn of_path(path: &Path) -> Result<Self> {
        by_extension(path, REPORT_EXTENSIONS)
    }
}

impl ImageFormat {
    pub(crate) fn of_path(path: &Path) -> Result<Self> {
        by_extension(path, PLOT_EXTENSIONS)
    }
}

fn by_extension<F: Copy>(path: &Path, formats: &[(&str, F)]) -> Result<F> {
    let extension = path.extension().unwrap_or_default();
    let found = formats.iter().find(|(name, _)| extension.eq_ignore_ascii_case(name));
    found.map(|&(_, format)| format).ok_or_else(|| {
        let names: Vec<_> = formats.iter().map(|(name, _)| format!(".{name}")).collect();
        let fix = format!("end the name with one of {}", names.join(", "));
        Error::new("the extension names no format that this flag writes", fix)
            .in_file(path.display())
    })
}

pub(crate) fn check_path(path: &Path, inputs: &[PathBuf]) -> Result<()> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty());
    let refusal = if path.is_dir() {
        Error::new("cannot write it: it is a folder", "give the name of a file")
    } else if folder.is_some_and(|folder| !folder.is_dir()) {
        Error::new("cannot write it: its folder does not exist", "create the folder first")
    } else {
        return files::refuse_overwriting(path, inputs);
    };
    Err(refusal.in_file(path.display()))
}
