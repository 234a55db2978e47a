//! Tables of sizes and times that do not tell what was run, as spreadsheets seldom do.

use serde::Serialize;

use super::draft::Record;
use super::notice::Notices;
use super::points::points;
use super::{Benchmark, Point};
use crate::{Bytes, Time};

/// What to do about such a table, where the flags do not settle it either.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum IfBare {
    Refuse,
    /// Keep it as a [`BareTable`].
    Show,
    /// Take its ranks from the cluster. A table's own count of nodes outranks this one.
    RanOn {
        nodes: Option<u32>,
        gpus_per_node: u32,
    },
}

/// A run whose collective or ranks are unknown. It can be shown, but not used.
#[derive(Debug, Clone, Serialize)]
pub(crate) struct BareTable {
    pub number: usize,
    pub name: String,
    pub file: String,
    pub line: usize,
    pub collective: Option<Benchmark>,
    pub ranks: Option<u32>,
    pub nodes: Option<u32>,
    pub points: Vec<BarePoint>,
}

#[derive(Debug, Clone, Serialize)]
pub(crate) struct BarePoint {
    pub size_bytes: Bytes,
    pub time_us: Time,
    pub in_place_time_us: Option<Time>,
}

/// Whether the rows have their own times, and lack the count that nccl-tests prints.
pub(super) fn is_bare(records: &[Record]) -> bool {
    records.iter().all(|record| record.count.is_none() && record.first.time.is_some())
}

pub(super) fn bare_points(records: Vec<Record>, notices: &mut Notices) -> Vec<BarePoint> {
    // Only algbw can be checked, and a sharded collective allows it the most.
    let checked = points(records, Benchmark::AllGather, 1, false, notices).into_iter();
    let bare = |it: Point| BarePoint {
        size_bytes: it.size,
        time_us: it.time,
        in_place_time_us: it.in_place,
    };
    checked.map(bare).collect()
}
