//! What was read, in the shape that `inspect` gives it.

use serde::Serialize;

use super::{Attempt, Benchmark, Contradiction, Logs, Notice, Point, Run, contradictions};
use crate::{Bandwidth, Bytes, Time};

#[derive(Debug, Serialize)]
pub(crate) struct Inspection {
    pub runs: Vec<Run>,
    pub attempts: Vec<Attempt>,
    pub contradictions: Vec<Contradiction>,
    pub notices: Vec<Notice>,
}

/// One point with the run that it is from: a line of a CSV, or a row of a data frame.
#[derive(Debug, Serialize)]
pub(crate) struct PointRow<'a> {
    run: &'a str,
    collective: Benchmark,
    ranks: u32,
    nodes: Option<u32>,
    size_bytes: Bytes,
    time_us: Time,
    in_place_time_us: Option<Time>,
    busbw_gb_s: Bandwidth,
    wrong: Option<u64>,
}

impl Inspection {
    pub(crate) fn of(logs: Logs) -> Self {
        let Logs { runs, attempts, notices, .. } = logs;
        Self { contradictions: contradictions(&runs), runs, attempts, notices }
    }

    pub(crate) fn rows(&self) -> Vec<PointRow<'_>> {
        let points = self.runs.iter().flat_map(|run| run.points.iter().map(move |it| (run, it)));
        points.map(|(run, point)| PointRow::new(run, point)).collect()
    }

    pub(crate) fn warnings(&self) -> Vec<String> {
        let notices = self.notices.iter().map(Notice::to_string);
        notices.chain(self.contradictions.iter().map(Contradiction::to_string)).collect()
    }
}

impl<'a> PointRow<'a> {
    fn new(run: &'a Run, point: &Point) -> Self {
        Self {
            run: &run.name,
            collective: run.collective,
            ranks: run.ranks,
            nodes: run.nodes,
            size_bytes: point.size,
            time_us: point.time,
            in_place_time_us: point.in_place,
            busbw_gb_s: point.busbw,
            wrong: point.wrong,
        }
    }
}
