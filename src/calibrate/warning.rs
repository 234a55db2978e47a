//! Doubts about a calibration, each with its advice.

use std::fmt;

use crate::text::listed;
use crate::units::significant;
use crate::{Bandwidth, model};

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Warning {
    /// What the log reader skipped or doubted.
    Reading(String),
    /// A cluster was given, and every input describes its own.
    ClusterUnused,
    LeftOut {
        run: String,
        reason: String,
    },
    /// Two runs with the very same rows.
    Twins([String; 2]),
    /// Runs of one shape disagree, by `ratio` at worst, so only the fastest were fitted.
    Contradiction {
        fitted: Vec<String>,
        set_aside: Vec<String>,
        ratio: f64,
    },
    /// These runs forced something that the model has no formula for.
    ForcedIgnored {
        runs: Vec<String>,
    },
    /// A stored range that this revision of the model cannot take.
    RangeDropped(String),
    /// `widen` names the range that would let it go further, if any can.
    OnBound {
        parameter: String,
        value: String,
        end: End,
        widen: Option<String>,
    },
    /// At the `physical` rate the formulas give a busbw of `reachable` where `measured` was seen.
    AbovePhysical {
        parameter: String,
        fitted: Bandwidth,
        physical: Bandwidth,
        measured: Bandwidth,
        reachable: Bandwidth,
    },
    /// These trade off against each other, or the only one has no effect on any row.
    Undetermined {
        parameters: Vec<String>,
        further_run: String,
    },
    PoorFit {
        rmspe_percent: f64,
    },
    /// In each of these bands the run takes so many times as long as on a healthy cluster.
    BelowHealthy {
        run: String,
        bands: Vec<(String, f64)>,
    },
    /// The same, where it is quicker than the stated hardware should be.
    BeyondHardware {
        run: String,
        bands: Vec<(String, f64)>,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum End {
    Low,
    High,
}

impl Warning {
    /// Whether everyone who later predicts with the calibration should hear it too.
    pub(super) fn lasts(&self) -> bool {
        matches!(
            self,
            Self::AbovePhysical { .. }
                | Self::Undetermined { .. }
                | Self::Contradiction { .. }
                | Self::RangeDropped(_)
                | Self::PoorFit { .. }
                | Self::BeyondHardware { .. }
        )
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Reading(notice) => f.write_str(notice),
            Self::ClusterUnused => f.write_str(
                "these runs describe their own hardware, so the cluster flags were not used",
            ),
            Self::LeftOut { run, reason } => write!(f, "{run} was left out: {reason}"),
            Self::Twins(runs) => write!(
                f,
                "{} have the very same times. If one is a copy, leave it out, or it will confirm \
                 the other's spikes",
                listed(runs)
            ),
            Self::Contradiction { fitted, set_aside, ratio } => write!(
                f,
                "runs of one shape contradict each other, by up to {}×, and were not averaged. \
                 Fitted the fastest: {}. Set aside: {}. Choose the runs yourself with `--run`",
                significant(*ratio, 3),
                listed(fitted),
                listed(set_aside)
            ),
            Self::ForcedIgnored { runs } => {
                write!(f, "{}: {}", listed(runs), model::Warning::LeftUnforced)
            }
            Self::RangeDropped(range) => write!(
                f,
                "the range `{range}` does not apply to this revision of the model, and was dropped. \
                 `--range` sets another"
            ),
            Self::OnBound { parameter, value, end, widen } => {
                let end = if *end == End::Low { "lower" } else { "upper" };
                write!(
                    f,
                    "{parameter} ended on its {end} bound, {value}, so it is a limit and no measurement. "
                )?;
                match widen {
                    Some(key) => write!(f, "`--range {key}=LOW..HIGH` lets the fit go further"),
                    None => write!(f, "The runs call for less than none, so leave it there"),
                }
            }
            Self::AbovePhysical { parameter, fitted, physical, measured, reachable } => write!(
                f,
                "{parameter} is {fitted}, which exceeds the physical rate of {physical} ({}×). At \
                 that rate the formulas stop at a busbw of {reachable}, and the runs reach \
                 {measured}: NCCL overlaps its phases, runs several rings and reduces in switches. \
                 Do not trust this fit on other shapes; check the cluster's links, or use the \
                 default model",
                significant(*fitted / *physical, 3)
            ),
            Self::Undetermined { parameters, further_run } => {
                match &parameters[..] {
                    [only] => write!(f, "no row depends on {only}")?,
                    _ => write!(f, "{} cannot be told apart from these runs", listed(parameters))?,
                }
                write!(
                    f,
                    ", so predictions at other shapes may be off. To settle it, add {further_run}"
                )
            }
            Self::BelowHealthy { run, bands } => write!(
                f,
                "{run} is slower than a healthy cluster of this kind, taking {}. The fit follows \
                 it; `collcost diagnose` looks for the cause",
                as_long(bands)
            ),
            Self::BeyondHardware { run, bands } => write!(
                f,
                "{run} is quicker than this hardware is known to be, taking {}. Check the links \
                 and NICs in the cluster's description, or other shapes will be predicted wrongly",
                as_long(bands)
            ),
            Self::PoorFit { rmspe_percent } => write!(
                f,
                "the formulas miss the very rows they were fitted on by {rmspe_percent:.0}% RMSPE, so \
                 expect no better at other shapes. Check that the cluster describes these runs, \
                 and that `collcost diagnose` finds them healthy"
            ),
        }
    }
}

fn as_long(bands: &[(String, f64)]) -> String {
    let phrase = |(band, ratio): &(String, f64)| {
        format!("{}× as long at {band} sizes", significant(*ratio, 2))
    };
    listed(bands.iter().map(phrase))
}

impl serde::Serialize for Warning {
    fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_str(self)
    }
}
