//! The flags that choose an output format, and the printing itself.

use std::fmt::Display;
use std::io::{self, Stdout, Write};
use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::report::{Document, Format, ImageFormat, Report, RowStream, deliver, printable};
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

#[derive(Debug, clap::Args)]
pub(super) struct OutputArgs {
    /// What to print; junit is for commands that run checks
    #[arg(long, value_enum, default_value_t, ignore_case = true, help_heading = "Output")]
    format: Format,

    /// Draw the charts to a .svg or .png file
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    plot: Option<PathBuf>,

    /// Also write the result to a .html, .md, .csv, .json or .xml (JUnit) file; repeatable
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    report: Vec<PathBuf>,
}

impl OutputArgs {
    /// Writes the files asked for, prints the result, and then `warnings` on standard error.
    ///
    /// `result` is the JSON, `rows` the CSV, and `document` everything else. The warnings are added
    /// to the document. No file among `inputs` is overwritten.
    pub(super) fn emit(
        &self,
        result: &impl Serialize,
        rows: &[impl Serialize],
        warnings: &[impl Display],
        document: impl FnOnce() -> Document,
        inputs: &[PathBuf],
    ) -> Result<()> {
        self.check(inputs)?;
        let document = || document().warnings(warnings).made_by(command_line());
        let report = Report::new(result, rows, document);
        // Everything is formatted first, so that a refusal leaves nothing half done.
        let printed = self.format.export(&report)?;
        let mut outputs = Vec::new();
        for path in &self.report {
            let format = by_extension(path, REPORT_EXTENSIONS)?;
            outputs.push((path, format.export(&report)?.into_bytes()));
        }
        if let Some(path) = &self.plot {
            outputs.push((path, by_extension(path, PLOT_EXTENSIONS)?.draw(report.document())?));
        }
        for (path, contents) in outputs {
            files::write_atomically(path, &contents, inputs)?;
        }
        print(&printed)?;
        warnings.iter().for_each(warn);
        Ok(())
    }

    /// Refuses bad output paths. `emit` does so too; call this first when the work is slow.
    pub(super) fn check(&self, inputs: &[PathBuf]) -> Result<()> {
        for path in &self.report {
            by_extension(path, REPORT_EXTENSIONS)?;
        }
        if let Some(path) = &self.plot {
            by_extension(path, PLOT_EXTENSIONS)?;
        }
        self.report.iter().chain(&self.plot).try_for_each(|path| check_path(path, inputs))
    }

    /// A writer of rows to standard output, when CSV or JSON is all that was asked for.
    /// JSON lists the rows under `key`.
    pub(super) fn stream(&self, key: &'static str) -> Option<RowStream<Stdout>> {
        match self.format {
            _ if self.plot.is_some() || !self.report.is_empty() => None,
            Format::Csv => Some(RowStream::csv(io::stdout())),
            Format::Json => Some(RowStream::json(io::stdout(), key)),
            _ => None,
        }
    }
}

/// Prints `text` as it is. A closed pipe is no error.
pub(super) fn print(text: &str) -> Result<()> {
    deliver(&mut io::stdout(), text.as_bytes()).map(drop)
}

/// Prints a warning on standard error.
pub(super) fn warn(warning: impl Display) {
    tell("warning", warning);
}

/// Prints the error that ends the command on standard error.
pub(super) fn fail(error: &Error) {
    tell("error", error);
}

fn tell(label: &str, message: impl Display) {
    // If standard error is closed, there is nowhere left to say so.
    let _ = io::stderr().write_all(labelled(label, &message.to_string()).as_bytes());
}

/// Later lines are indented, so that text from a file cannot pass for a message of ours.
fn labelled(label: &str, message: &str) -> String {
    let lines: Vec<_> = message.lines().map(|line| printable(line.trim_start())).collect();
    format!("{label}: {}\n", lines.join("\n  "))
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

fn check_path(path: &Path, inputs: &[PathBuf]) -> Result<()> {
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

/// The command as it could be typed again, without the path that the program was found at.
fn command_line() -> String {
    let words = std::env::args_os().skip(1).map(|word| quoted(&word.to_string_lossy()));
    std::iter::once("collcost".to_owned()).chain(words).collect::<Vec<_>>().join(" ")
}

fn quoted(word: &str) -> String {
    // shlex also quotes `=` and `,`, which would clutter every --set and every list.
    let bare = word.replace(['=', ','], "_");
    if shlex::try_quote(&bare).is_ok_and(|quoted| quoted == bare) {
        return word.to_owned();
    }
    shlex::try_quote(word).unwrap_or_default().into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_name_cannot_forge_a_message() {
        let error = Error::new("bad", "mend it").in_file("a\x1b[2J\nerror: b");
        let expected = "error: a\\u{1b}[2J\n  error: b: bad\n  fix: mend it\n";
        assert_eq!(labelled("error", &error.to_string()), expected);
    }

    #[test]
    fn only_words_that_need_it_are_quoted() {
        assert_eq!(quoted("node.nics=4,8"), "node.nics=4,8");
        assert_eq!(quoted("my $run.log"), "'my $run.log'");
        assert_eq!(quoted(""), "''");
    }

    #[test]
    fn a_refused_output_leaves_every_file_alone() {
        let folder = tempfile::tempdir().unwrap();
        let path = |name| folder.path().join(name);
        std::fs::write(path("in.csv"), "kept").unwrap();
        for (name, cause) in [
            ("in.csv", "overwrite an input"),
            ("out.pdf", "names no format"),
            ("absent/out.md", "folder does not exist"),
            ("out.XML", "no checks"),
        ] {
            let report = vec![path("fine.md"), path(name)];
            let output = OutputArgs { format: Format::Json, plot: None, report };
            let result = output.emit(&1, &[1], &[""; 0], Document::default, &[path("in.csv")]);
            assert!(result.unwrap_err().cause().contains(cause), "{name}");
        }
        assert_eq!(std::fs::read_dir(&folder).unwrap().count(), 1);
        assert_eq!(std::fs::read_to_string(path("in.csv")).unwrap(), "kept");
    }
}
