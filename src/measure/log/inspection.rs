//! What was read, in the shape that `inspect` gives it.

use std::path::PathBuf;

use serde::{Serialize, Serializer};

use super::{Attempt, BareTable, Benchmark, Contradiction, IfBare, Logs, Notice, ReadOptions, Run};
use super::{contradictions, read_with};
use crate::{Bandwidth, Bytes, Result, Time};

#[derive(Debug)]
pub(crate) struct Inspection {
    pub runs: Vec<Run>,
    /// In JSON these stand among the runs.
    pub bare: Vec<BareTable>,
    pub attempts: Vec<Attempt>,
    pub contradictions: Vec<Contradiction>,
    pub notices: Vec<Notice>,
    /// The files that were read, which no output may overwrite.
    pub files: Vec<PathBuf>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Listed<'a> {
    Run(&'a Run),
    Bare(&'a BareTable),
}

/// One point with the run that it is from: a line of a CSV, or a row of a data frame.
#[derive(Debug, Serialize)]
pub(crate) struct PointRow<'a> {
    run: &'a str,
    collective: Option<Benchmark>,
    ranks: Option<u32>,
    nodes: Option<u32>,
    size_bytes: Bytes,
    time_us: Time,
    in_place_time_us: Option<Time>,
    busbw_gb_s: Option<Bandwidth>,
    wrong: Option<u64>,
}

impl Inspection {
    /// Also keeps the spreadsheets that do not tell their collective or their ranks.
    pub(crate) fn read(paths: &[PathBuf], options: &ReadOptions) -> Result<Self> {
        read_with(paths, options, |_| IfBare::Show)?.require_tables().map(Self::of)
    }

    pub(crate) fn of(logs: Logs) -> Self {
        let Logs { runs, bare, attempts, notices, files, .. } = logs;
        Self { contradictions: contradictions(&runs), runs, bare, attempts, notices, files }
    }

    fn listed(&self) -> Vec<Listed<'_>> {
        let runs = self.runs.iter().map(Listed::Run);
        let mut listed: Vec<Listed> = runs.chain(self.bare.iter().map(Listed::Bare)).collect();
        listed.sort_by_key(|it| match it {
            Listed::Run(run) => run.number,
            Listed::Bare(table) => table.number,
        });
        listed
    }

    pub(crate) fn rows(&self) -> Vec<PointRow<'_>> {
        let rows = |listed| match listed {
            Listed::Run(run) => rows_of_run(run),
            Listed::Bare(table) => rows_of_bare(table),
        };
        self.listed().into_iter().flat_map(rows).collect()
    }

    pub(crate) fn warnings(&self) -> Vec<String> {
        let notices = self.notices.iter().map(Notice::to_string);
        notices.chain(self.contradictions.iter().map(Contradiction::to_string)).collect()
    }
}

impl Serialize for Inspection {
    fn serialize<S: Serializer>(&self, to: S) -> std::result::Result<S::Ok, S::Error> {
        use serde::ser::SerializeMap;
        let mut map = to.serialize_map(None)?;
        map.serialize_entry("runs", &self.listed())?;
        map.serialize_entry("attempts", &self.attempts)?;
        map.serialize_entry("contradictions", &self.contradictions)?;
        map.serialize_entry("notices", &self.notices)?;
        map.end()
    }
}

fn rows_of_run(run: &Run) -> Vec<PointRow<'_>> {
    let rows = run.points.iter().map(|point| PointRow {
        run: &run.name,
        collective: Some(run.collective),
        ranks: Some(run.ranks),
        nodes: run.nodes,
        size_bytes: point.size,
        time_us: point.time,
        in_place_time_us: point.in_place,
        busbw_gb_s: Some(point.busbw),
        wrong: point.wrong,
    });
    rows.collect()
}

fn rows_of_bare(table: &BareTable) -> Vec<PointRow<'_>> {
    let rows = table.points.iter().map(|point| PointRow {
        run: &table.name,
        collective: table.collective,
        ranks: table.ranks,
        nodes: table.nodes,
        size_bytes: point.size_bytes,
        time_us: point.time_us,
        in_place_time_us: point.in_place_time_us,
        busbw_gb_s: None,
        wrong: None,
    });
    rows.collect()
}
