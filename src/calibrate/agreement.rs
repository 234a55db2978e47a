//! Runs of one shape that contradict each other. An average would describe none of them.

use super::Warning;
use crate::measure::Measurement;
use crate::measure::curve::{Curve, contradicting_gap, gaps, median_times};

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
    let curves: Vec<Curve> = runs.iter().map(|run| median_times(&run.rows)).collect();
    let mut best = Curve::new();
    for (&size, &time) in curves.iter().flatten() {
        best.entry(size).and_modify(|least| *least = least.min(time)).or_insert(time);
    }
    let lag = |curve: &Curve| {
        gaps(curve, &best).iter().map(|gap| gap.ratio.ln()).sum::<f64>() / curve.len() as f64
    };
    let mut order: Vec<(usize, f64)> = curves.iter().map(lag).enumerate().collect();
    order.sort_by(|a, b| a.1.total_cmp(&b.1));
    // At each size, the time of the fastest kept run that has it.
    let mut reference = Curve::new();
    let (mut is_kept, mut widest) = (vec![false; runs.len()], 1.0f64);
    for (run, _) in order {
        let gap = contradicting_gap(&curves[run], &reference)
            .or_else(|| contradicting_gap(&reference, &curves[run]));
        widest = gap.map_or(widest, |gap| widest.max(gap.ratio));
        is_kept[run] = gap.is_none();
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
