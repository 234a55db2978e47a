//! Predicts how long GPU collectives take.
#![allow(dead_code, unused_imports)]

// Each module imports only from those above it.
mod error;

mod files;

mod units;

mod collective;

mod topology;

mod model;

mod measure;

mod validate;

mod calibrate;

mod plan;

mod diagnose;

mod report;

mod cli;

#[doc(hidden)]
pub use cli::run as run_cli;
pub use collective::{Algorithm, Collective, Forced, Protocol};
pub use error::{Error, Result};
pub use model::{Model, Prediction, Predictor};
pub use topology::Cluster;
pub use units::{Bandwidth, Bytes, Time};
