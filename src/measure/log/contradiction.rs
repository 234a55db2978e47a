//! Runs of one shape whose times disagree. No one set of parameters describes both.

use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;

use super::Run;
use crate::Bytes;

/// Healthy repeats of a run differ by a few percent, and by up to this at small sizes.
const MOST_RATIO: f64 = 1.3;
/// Neighbouring sizes that must all disagree, so that a lone spike is not a contradiction.
const NEIGHBOURS: usize = 3;

/// The two runs of one shape that disagree most.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub(crate) struct Contradiction {
    pub slow: String,
    pub slow_number: usize,
    pub fast: String,
    pub fast_number: usize,
    /// The slow run's time over the fast one's, at `size`.
    pub ratio: f64,
    #[serde(rename = "size_bytes")]
    pub size: Bytes,
    /// The numbers of all the runs of this shape.
    pub runs: Vec<usize>,
}

impl fmt::Display for Contradiction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { slow, slow_number, fast, fast_number, ratio, size, .. } = self;
        write!(
            f,
            "runs of one shape contradict each other: run {slow_number} ({slow}) takes {ratio:.2} \
             times as long as run {fast_number} ({fast}) at {size}; choose among the {} runs of \
             that shape with --run, as in --run {fast_number}",
            self.runs.len()
        )
    }
}

/// At most one for each shape: the same collective, ranks, nodes, launch mode and forced choices.
pub(crate) fn contradictions(runs: &[Run]) -> Vec<Contradiction> {
    let mut shapes: BTreeMap<_, Vec<&Run>> = BTreeMap::new();
    for run in runs {
        let shape = (run.collective, run.ranks, run.nodes, run.settings.launch(), run.forced);
        shapes.entry(shape).or_default().push(run);
    }
    shapes.values().filter(|runs| runs.len() > 1).filter_map(|runs| worst(runs)).collect()
}

type Curve = BTreeMap<Bytes, f64>;

fn worst(runs: &[&Run]) -> Option<Contradiction> {
    let curves: Vec<Curve> = runs.iter().map(|run| median_times(run)).collect();
    // Comparing with the fastest run at each size keeps the work far below all the pairs.
    let mut fastest: BTreeMap<Bytes, usize> = BTreeMap::new();
    for (index, curve) in curves.iter().enumerate() {
        for (size, time) in curve {
            let best = fastest.entry(*size).or_insert(index);
            if *time < curves[*best][size] {
                *best = index;
            }
        }
    }
    let pairs = curves.iter().enumerate().flat_map(|(slow, curve)| {
        let rivals: std::collections::BTreeSet<usize> =
            curve.keys().map(|it| fastest[it]).collect();
        rivals.into_iter().map(move |fast| (slow, fast))
    });
    let (slow, fast, (size, ratio)) = pairs
        .filter_map(|(slow, fast)| Some((slow, fast, widest_gap(&curves[slow], &curves[fast])?)))
        .max_by(|a, b| a.2.1.total_cmp(&b.2.1))?;
    (ratio > MOST_RATIO).then(|| Contradiction {
        slow: runs[slow].name.clone(),
        slow_number: runs[slow].number,
        fast: runs[fast].name.clone(),
        fast_number: runs[fast].number,
        ratio,
        size,
        runs: runs.iter().map(|run| run.number).collect(),
    })
}

/// The largest ratio that holds over neighbouring sizes, and the size where it is least.
fn widest_gap(slow: &Curve, fast: &Curve) -> Option<(Bytes, f64)> {
    let ratios: Vec<(Bytes, f64)> =
        slow.iter().filter_map(|(size, time)| Some((*size, time / fast.get(size)?))).collect();
    let by_ratio = |a: &(Bytes, f64), b: &(Bytes, f64)| a.1.total_cmp(&b.1);
    let windows = ratios.windows(ratios.len().clamp(1, NEIGHBOURS));
    windows.filter_map(|window| window.iter().copied().min_by(by_ratio)).max_by(by_ratio)
}

fn median_times(run: &Run) -> Curve {
    let mut times: BTreeMap<Bytes, Vec<f64>> = BTreeMap::new();
    for point in &run.points {
        times.entry(point.size).or_default().push(point.time.as_micros());
    }
    let median = |mut times: Vec<f64>| {
        times.sort_by(f64::total_cmp);
        times[(times.len() - 1) / 2]
    };
    times.into_iter().map(|(size, times)| (size, median(times))).collect()
}
