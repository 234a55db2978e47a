//! From runs to parameters, and the files that keep them.

mod accuracy;
mod agreement;
mod calibration;
mod choice;
mod classic;
mod file;
mod fitter;
mod inputs;
mod nccl;
mod ranges;
mod report;
mod runs;
mod values;
mod warning;

pub(crate) use accuracy::{Accuracy, Method, MethodScore, Selection};
pub(crate) use calibration::{Calibration, Request};
pub(crate) use choice::{ChosenModel, ModelChoice};
pub(crate) use fitter::{Estimate, Standing};
pub(crate) use inputs::Inputs;
pub(crate) use nccl::fit_defaults;
pub(crate) use report::FitReport;
use warning::Warning;
