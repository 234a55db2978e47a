//! What should have been measured and was not. A gate must not pass on it.

use std::collections::BTreeSet;
use std::path::Path;

use super::finding::{Basis, Finding, Kind, Layer};
use super::series::{Series, grouped};
use super::some_of;
use crate::measure::log::{Notice, NoticeKind};

const SAME_JOB: &str = "Rerun with the reference's ranks, nodes and options.";

fn missing(basis: Basis, summary: String, evidence: String, next: &str) -> Finding {
    let finding = Finding::new(Kind::Missing, basis, Layer::Job, summary, next);
    Finding { evidence: vec![evidence], ..finding }
}

/// The reference's sizes that the series lacks.
pub(super) fn sizes(series: &Series, reference: &Series) -> Option<Finding> {
    let absent: Vec<_> =
        reference.curve.keys().filter(|it| !series.curve.contains_key(it)).collect();
    let summary =
        format!("{} of the reference's {} sizes are missing", absent.len(), reference.curve.len());
    let evidence = format!("Missing: {}.", some_of(&absent));
    let finding =
        missing(Basis::Reference, summary, evidence, "Rerun with the reference's -b, -e and -f.");
    absent.first().map(|&&size| Finding { size: Some(size), ..finding.on(series) })
}

/// For a series that no reference is like.
pub(super) fn reference(series: &Series, references: &[Series]) -> Finding {
    let mut shapes = Vec::from_iter(BTreeSet::from_iter(references.iter().map(|it| it.shape)));
    shapes.sort_by_key(|shape| shape.collective != series.shape.collective);
    let summary = match shapes.first() {
        Some(near)
            if near.collective == series.shape.collective && near.ranks > series.shape.ranks =>
        {
            format!(
                "ranks are missing: {} ran, and the reference has {}",
                series.shape.ranks, near.ranks
            )
        }
        _ => "no reference is like this run, so nothing was compared".into(),
    };
    let evidence = format!("It is {}. The reference has {}.", series.shape, some_of(shapes));
    missing(Basis::Reference, summary, evidence, SAME_JOB).on(series)
}

/// The reference's jobs that were not run again.
pub(super) fn runs(all: &[Series], references: &[Series]) -> Vec<Finding> {
    let present: BTreeSet<_> = all.iter().map(|series| series.shape).collect();
    let wanted = grouped(references, |series| series.shape);
    // A run of another shape has its own finding, which names the reference's.
    let strays = present.iter().filter(|it| !wanted.keys().any(|shape| shape.is_like(it)));
    let strays: BTreeSet<_> = strays.map(|shape| shape.collective).collect();
    let absent = wanted.iter().filter(|(shape, _)| {
        !present.iter().any(|it| it.is_like(shape)) && !strays.contains(&shape.collective)
    });
    let next = "Run it too, or narrow both sides with --collective.";
    let finding = |(shape, series): (_, &Vec<&Series>)| {
        let summary = "this run of the reference was not repeated".into();
        missing(Basis::Reference, summary, format!("No log has {shape}."), next).on(series[0])
    };
    absent.map(finding).collect()
}

pub(super) fn lone_rank(series: &Series) -> Option<Finding> {
    let summary = "ranks are missing: one rank alone measures no communication".into();
    let next =
        "Pass `-g` with the number of GPUs, or build nccl-tests with MPI=1 to run under mpirun.";
    let finding = missing(Basis::Log, summary, format!("It is {}.", series.shape), next);
    (series.shape.ranks == 1).then(|| finding.on(series))
}

/// A table, or a log in a folder, that could not be read: perhaps from a node that never started.
pub(super) fn unread(notice: &Notice) -> Option<Finding> {
    let extension = Path::new(&notice.file).extension().unwrap_or_default();
    let is_log = notice.line.is_some() || extension == "log" || extension == "out";
    (notice.kind == NoticeKind::Unread && is_log).then(|| {
        let summary = "it holds nothing that could be judged".into();
        let evidence = format!("It was {}.", notice.message);
        let next = format!("Check that the job started, or {}.", notice.advice);
        missing(Basis::Log, summary, evidence, &next).about(&notice.file, None)
    })
}
