//! Predictions against measured runs: errors per band, and the gate on them.

mod bands;
mod baseline;
mod comparison;
mod errors;
mod gate;
mod limits;
pub(crate) mod peers;
mod point;
mod request;
mod run_set;
mod score;
mod seen;
mod sources;
mod validation;
mod warning;

pub(crate) use bands::{Band, Bands};
use baseline::Baseline;
pub(crate) use comparison::{Accuracy, Comparison};
pub(crate) use errors::{BandError, Errors};
use gate::Gate;
pub(crate) use gate::{GateCheck, Rule, Verdict};
pub(crate) use limits::{Limits, Percent};
pub(crate) use point::Point;
pub(crate) use request::{Judgement, Request};
pub(crate) use run_set::{LeftOut, Run, RunSet, refuse_impossible};
pub(crate) use score::{BandScore, Score, without_spikes};
pub(crate) use seen::{RowCounts, Seen};
pub(crate) use sources::Sources;
pub(crate) use validation::{ModelName, Validation};
pub(crate) use warning::Warning;
