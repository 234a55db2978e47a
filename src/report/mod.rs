//! Results as tables, JSON, CSV, Markdown, plots and HTML.

pub(crate) mod views;
