//! Runs of one shape that contradict each other. An average would describe none of them.

use std::collections::BTreeMap;

use super::Warning;
use crate::Bytes;
use crate::measure::Measurement;

/// Healthy repeats of a run differ by less than this.
const MOST_RATIO: f64 = 1.3;
/// Neighbouring sizes that must all disagree, so that a lone spike is not a contradiction.
const NEIGHBOURS: usize = 3;

/// The logarithm of the median time at each size.
type Curve = BTreeMap<Bytes, f64>;

/// Keeps, of each shape, the fastest run and those that agree with it.
pub(super) fn keep_consistent(runs: &mut Vec<Measurement>) -> Vec<Warning> {
    let mut shapes: Vec<Vec<Measurement>> = Vec::new();
    for run in runs.drain(..) {
        let is_alike = |other: &Measurement| {
            (&other.cluster, other.collective, other.forced)
                == (&run.cluster, run.collective, run.forced)
        };
        match shapes.iter_mut().find(|shape| is_alike(&shape[0])) {
            Some(shape) => shape.push(run),
            None => shapes.push(vec![run]),
        }
    }
    let warnings = shapes.iter_mut().filter_map(keep_fastest).collect();
    runs.extend(shapes.into_iter().flatten());
    warnings
}

fn keep_fastest(runs: &mut Vec<Measurement>) -> Option<Warning> {
    let curves: Vec<Curve> = runs.iter().map(curve).collect();
    let mut best = Curve::new();
    for (&size, &time) in curves.iter().flatten() {
        best.entry(size).and_modify(|least| *least = least.min(time)).or_insert(time);
    }
    let lag = |curve: &Curve| gaps(curve, &best).iter().sum::<f64>() / curve.len() as f64;
    let mut order: Vec<(usize, f64)> = curves.iter().map(lag).enumerate().collect();
    order.sort_by(|a, b| a.1.total_cmp(&b.1));
    // At each size, the time of the fastest kept run that has it.
    let mut reference = Curve::new();
    let (mut is_kept, mut widest) = (vec![false; runs.len()], 1.0f64);
    for (run, _) in order {
        let ratio = disagreement(&curves[run], &reference);
        widest = widest.max(ratio);
        is_kept[run] = ratio <= MOST_RATIO;
        if is_kept[run] {
            reference = curves[run].clone().into_iter().chain(reference).collect();
        }
    }
    let mut is_kept = is_kept.into_iter();
    let set_aside = runs.extract_if(.., |_| is_kept.next() == Some(false)).map(|run| run.name);
    let set_aside: Vec<String> = set_aside.collect();
    let fitted = runs.iter().map(|run| run.name.clone()).collect();
    (!set_aside.is_empty()).then_some(Warning::Contradiction { fitted, set_aside, ratio: widest })
}

/// The largest ratio, either way round, that holds over neighbouring sizes.
fn disagreement(curve: &Curve, other: &Curve) -> f64 {
    let gaps = gaps(curve, other);
    let held =
        |window: &[f64], sign: f64| window.iter().map(|gap| gap * sign).fold(f64::MAX, f64::min);
    let windows = gaps.windows(gaps.len().clamp(1, NEIGHBOURS));
    windows.map(|window| held(window, 1.0).max(held(window, -1.0))).fold(0.0, f64::max).exp()
}

fn gaps(curve: &Curve, other: &Curve) -> Vec<f64> {
    curve.iter().filter_map(|(size, time)| Some(time - other.get(size)?)).collect()
}

fn curve(run: &Measurement) -> Curve {
    let mut rows = run.rows.clone();
    rows.sort_by(|a, b| {
        a.size.cmp(&b.size).then(a.time.as_micros().total_cmp(&b.time.as_micros()))
    });
    let medians =
        rows.chunk_by(|a, b| a.size == b.size).map(|repeats| repeats[(repeats.len() - 1) / 2]);
    medians.map(|row| (row.size, row.time.as_micros().ln())).collect()
}
