//! From runs to parameters, and the files that keep them.

mod calibration;
mod choice;

pub(crate) use calibration::Calibration;
pub(crate) use choice::{ChosenModel, ModelChoice};
