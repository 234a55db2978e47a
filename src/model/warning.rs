//! Doubts about a prediction, each with its advice.

use std::fmt;

use super::Side;
use crate::topology::Level;
use crate::{Bandwidth, Bytes};

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Warning {
    /// The calibration's runs used other hardware on this side, or none.
    NotCalibrated { side: Side, calibrated: Option<String>, asked: String },
    /// The job crosses a tier that the calibration's runs never did.
    UnmeasuredTier(Level),
    /// The defaults had no run on this kind of hardware.
    NoRuns { hardware: &'static str, relative: Option<&'static str> },
    /// The NICs are faster than the PCIe links through which the GPUs reach them.
    SlotLimitsNic { slot: Bandwidth },
    /// A published run much like this job took `ratio` times the prediction, outside its interval.
    KnownMiss { run: String, size: Bytes, ratio: f64 },
    /// A calibration run is much slower at these sizes than at those around them.
    NearCliff { run: String, sizes: Vec<Bytes> },
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotCalibrated { side, calibrated: Some(calibrated), asked } => write!(
                f,
                "the calibration measured {calibrated}, not {asked}, so the {side} level uses the \
                 defaults. Calibrate on this hardware to do better"
            ),
            Self::NotCalibrated { side, calibrated: None, asked } => write!(
                f,
                "no calibration run used the {side} level ({asked}), so it uses the defaults. Add a \
                 run that crosses it"
            ),
            Self::NoRuns { hardware, relative } => write!(
                f,
                "the defaults were fitted on no {hardware} run, so it inherits the parameters of {}, \
                 with wider intervals. Calibrate on this hardware to do better",
                relative.unwrap_or("all other hardware")
            ),
            Self::SlotLimitsNic { slot } => write!(
                f,
                "the GPUs' PCIe links carry {slot}, which is less than their NICs could, so that is \
                 the rate used. Faster NICs gain nothing on this node"
            ),
            Self::KnownMiss { run, size, ratio } => write!(
                f,
                "the nearest published run, {run}, lies outside this model's interval: at {size} it \
                 took {ratio}× the predicted time. Yours may too, so calibrate on a like cluster"
            ),
            Self::NearCliff { run, sizes } => write!(
                f,
                "{run} has a cliff at {}, where it is much slower than at the sizes around. A cliff \
                 moves with the job's shape and NCCL's settings, so measure the sizes that matter",
                sizes.iter().map(Bytes::to_string).collect::<Vec<_>>().join(", ")
            ),
            Self::UnmeasuredTier(level) => write!(
                f,
                "this job crosses the {level} uplinks, and no calibration run did. A run that spans \
                 them would show what they cost"
            ),
        }
    }
}
