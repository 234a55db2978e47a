//! Results as tables, JSON, CSV, Markdown, JUnit, plots and HTML.
//!
//! A view turns a command's result into a [`Document`], which every format can show:
//!
//! ```text
//! let table = Table::of(&result.points)
//!     .number("Size", |point| point.size)
//!     .text("Algorithm", |point| point.algorithm);
//! let chart = LineChart::new("Time", Axis::bytes("Size"), Axis::time("Time").log())
//!     .series(Series::line("predicted", curve).band(interval));
//! Document::new("all_reduce on 256 GPUs", "1 GiB takes 5.6 ms.")
//!     .section(Section::new("By size").table(table).chart(chart))
//! ```

mod chart;
mod destination;
mod document;
mod draw;
mod export;
mod printable;
mod table;
pub(crate) mod views;

pub(crate) use chart::{Axis, BarChart, Diagram, HeatMap, LineChart, Series, Tier, Timeline};
pub(crate) use destination::check_path;
pub(crate) use document::{Check, Document, Section};
pub(crate) use draw::ImageFormat;
#[cfg(feature = "python")]
pub(crate) use export::unwritable;
pub(crate) use export::{Format, Report, RowStream, deliver};
pub(crate) use printable::{printable, printable_message};
pub(crate) use table::Table;

use crate::text::strings;
