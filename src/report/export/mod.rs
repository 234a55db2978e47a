//! One file per output format.

mod csv;
mod flatten;
mod html;
mod json;
mod junit;
mod markdown;
mod stream;
mod terminal;

use std::cell::LazyCell;

use clap::builder::{EnumValueParser, PathBufValueParser, TypedValueParser};
use serde::Serialize;
pub(crate) use stream::{RowStream, deliver};

use super::Document;
use crate::{Error, Result};

/// A command's result in the three shapes that the formats need.
pub(crate) struct Report<'a, T, R> {
    result: &'a T,
    rows: &'a [R],
    document: LazyCell<Document, Box<dyn FnOnce() -> Document + 'a>>,
}

impl<'a, T, R> Report<'a, T, R> {
    /// `result` is the JSON and `rows` the CSV. `document` is called only if a format needs it.
    pub(crate) fn new(
        result: &'a T,
        rows: &'a [R],
        document: impl FnOnce() -> Document + 'a,
    ) -> Self {
        Self { result, rows, document: LazyCell::new(Box::new(document)) }
    }

    pub(crate) fn document(&self) -> &Document {
        &self.document
    }
}

trait Exporter {
    fn export(report: &Report<impl Serialize, impl Serialize>) -> Result<String>;
}

/// A way to write a [`Report`] as text.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Format {
    #[default]
    Table,
    Json,
    Csv,
    #[value(alias = "md")]
    Markdown,
    Html,
    Junit,
}

impl Format {
    /// Makes `--format` and `--report` refuse JUnit as they are parsed, for a command that runs no
    /// checks.
    pub(crate) fn without_checks(flag: clap::Arg) -> clap::Arg {
        let unless_junit =
            |format| if format == Self::Junit { Err(junit::no_checks()) } else { Ok(format) };
        match flag.get_id().as_str() {
            "format" => flag.value_parser(EnumValueParser::<Self>::new().try_map(unless_junit)),
            "report" => flag.value_parser(PathBufValueParser::new().try_map(move |path| {
                unless_junit(Self::of_path(&path).unwrap_or_default()).map(|_| path)
            })),
            _ => flag,
        }
    }

    pub(crate) fn export(self, report: &Report<impl Serialize, impl Serialize>) -> Result<String> {
        match self {
            Self::Table => terminal::Terminal::export(report),
            Self::Json => json::Json::export(report),
            Self::Csv => csv::Csv::export(report),
            Self::Markdown => markdown::Markdown::export(report),
            Self::Html => html::Html::export(report),
            Self::Junit => junit::Junit::export(report),
        }
    }
}

/// A result that a format cannot hold, which no input should be able to cause.
pub(crate) fn unwritable(error: impl std::fmt::Display) -> Error {
    Error::new(format!("cannot format the result: {error}"), "try another format, and report this")
}

#[cfg(test)]
mod tests;
