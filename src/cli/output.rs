//! The flags that choose an output format, and the printing itself.

use std::fmt::Display;
use std::io::{self, Stdout, Write};
use std::path::PathBuf;

use serde::Serialize;

use crate::report::{
    Document, Format, ImageFormat, Report, RowStream, check_path, deliver, printable_message,
};
use crate::{Error, Result, files};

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
            let format = Format::of_path(path)?;
            outputs.push((path, format.export(&report)?.into_bytes()));
        }
        if let Some(path) = &self.plot {
            outputs.push((path, ImageFormat::of_path(path)?.draw(report.document())?));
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
            Format::of_path(path)?;
        }
        if let Some(path) = &self.plot {
            ImageFormat::of_path(path)?;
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

fn labelled(label: &str, message: &str) -> String {
    format!("{label}: {}\n", printable_message(message))
}

/// The command as it could be typed again, without the path that the program was found at.
fn command_line() -> String {
    let words =
        super::ARGUMENTS.get().into_iter().flatten().map(|word| quoted(&word.to_string_lossy()));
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
