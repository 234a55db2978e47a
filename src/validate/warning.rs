//! Doubts about a validation, each with its advice.

use std::fmt;

use super::ModelName;
use crate::Error;

const MOST_NAMES: usize = 3;

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Warning {
    /// What the readers of logs had to say, contradictions between runs included.
    Reading(String),
    LogLeftOut(Error),
    OtherGpu {
        run: String,
        logged: String,
        described: String,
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

/// The first few of `names`, and how many more there are.
pub(super) fn some_of(names: &[String]) -> String {
    let shown = names[..names.len().min(MOST_NAMES)].join(", ");
    match names.len().saturating_sub(MOST_NAMES) {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Reading(text) => f.write_str(text),
            Self::LogLeftOut(error) => write!(f, "left out: {error}"),
            Self::OtherGpu { run, logged, described } => write!(
                f,
                "{run} ran on {logged}, and is predicted on {described}. Check that the cluster is \
                 the right one"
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
