//! Logs and datasets, read into runs.

pub(crate) mod curve;
pub(crate) mod dataset;
mod folder;
pub(crate) mod log;
mod measurement;

pub(crate) use folder::is_toml;
pub(crate) use measurement::{Measurement, Row};
