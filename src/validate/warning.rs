//! Doubts about a validation, each with its advice.

use std::collections::BTreeMap;
use std::fmt;

use super::ModelName;
use crate::Error;

const MOST_NAMES: usize = 3;

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Warning {
    /// What the readers of logs had to say, contradictions between runs included.
    Reading(String),
    Calibration(String),
    LogsLeftOut {
        cause: String,
        fix: String,
        runs: Vec<String>,
    },
    OtherGpu {
        logged: String,
        described: String,
        runs: Vec<String>,
    },
    SplitGroups {
        runs: Vec<String>,
    },
    Prediction {
        note: String,
        runs: Vec<String>,
    },
    LimitWithoutRows {
        band: String,
        runs: Vec<String>,
    },
    OtherModel {
        recorded: ModelName,
        now: ModelName,
    },
    NotInBaseline {
        runs: Vec<String>,
    },
    Improved {
        runs: Vec<String>,
    },
}

/// Each distinct doubt once, with the names of the runs that have it.
pub(super) fn gather<'a, Doubt: Ord>(
    doubts: impl IntoIterator<Item = (Doubt, &'a String)>,
) -> impl Iterator<Item = (Doubt, Vec<String>)> {
    let mut runs: BTreeMap<Doubt, Vec<String>> = BTreeMap::new();
    for (doubt, run) in doubts {
        runs.entry(doubt).or_default().push(run.clone());
    }
    runs.into_iter()
}

/// One warning for each reason why logs cannot be predicted.
pub(super) fn logs_left_out(refusals: Vec<(Error, &String)>) -> impl Iterator<Item = Warning> {
    let reason = |(error, run): (Error, _)| ((error.cause().into(), error.fix().into()), run);
    gather(refusals.into_iter().map(reason)).map(|((cause, fix), runs)| Warning::LogsLeftOut {
        cause,
        fix,
        runs,
    })
}

/// The first few of `names`, and how many more there are.
pub(super) fn some_of(names: &[String]) -> String {
    crate::text::first_few(names, MOST_NAMES)
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Reading(text) | Self::Calibration(text) => f.write_str(text),
            Self::LogsLeftOut { cause, fix, runs } => {
                write!(f, "{}: left out: {cause}; {fix}", some_of(runs))
            }
            Self::OtherGpu { logged, described, runs } => write!(
                f,
                "{}: ran on {logged}, but predicted on {described}. Check that the cluster is the \
                 right one",
                some_of(runs)
            ),
            Self::SplitGroups { runs } => write!(
                f,
                "{}: several groups ran at once, but one is taken as if it had the links to itself. \
                 Measure without NCCL_TESTS_SPLIT if they shared NICs",
                some_of(runs)
            ),
            Self::Prediction { note, runs } => write!(f, "{}: {note}", some_of(runs)),
            Self::LimitWithoutRows { band, runs } => write!(
                f,
                "{}: no rows in the {band} band, so its limit is not checked there. Measure those \
                 sizes to cover it",
                some_of(runs)
            ),
            Self::OtherModel { recorded, now } => write!(
                f,
                "the baseline was made with {recorded}, and this is {now}. If the change is meant, \
                 record it with --update-baseline"
            ),
            Self::NotInBaseline { runs } => write!(
                f,
                "{}: not in the baseline, so not compared. Add new runs with --update-baseline",
                some_of(runs)
            ),
            Self::Improved { runs } => write!(
                f,
                "{}: better than the baseline in at least one band. Keep the gain with \
                 --update-baseline",
                some_of(runs)
            ),
        }
    }
}

impl serde::Serialize for Warning {
    fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_str(self)
    }
}
