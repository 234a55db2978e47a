//! `collcost._native`, the native half of the Python package in `python/`.
//!
//! Like the command line, it only parses text, calls the library and hands back the result. The
//! Python half turns users' values into that text, and holds the types and the documentation.

mod commands;
mod inputs;
mod outcome;
mod work;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::report::printable_message;

pyo3::create_exception!(
    collcost,
    CollcostError,
    PyValueError,
    "Bad input. Its text gives the file and line where known, the cause and the fix."
);

impl From<crate::Error> for PyErr {
    fn from(error: crate::Error) -> Self {
        CollcostError::new_err(printable_message(&error.to_string()))
    }
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::CollcostError;
    #[pymodule_export]
    use super::commands::{
        calibrate, diagnose, parse_sizes, predict, read_logs, step, sweep, times_us, validate,
    };
    #[pymodule_export]
    use super::inputs::{Cluster, Forced, Model, Reading, Workload};
    #[pymodule_export]
    use super::outcome::Outcome;

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    #[pyo3::pyfunction]
    fn run_cli(arguments: Vec<std::ffi::OsString>) -> u8 {
        crate::run_cli(arguments)
    }
}
