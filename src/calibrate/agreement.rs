//! Runs of one shape that contradict each other. An average would describe none of them.

use super::Warning;
use crate::measure::Measurement;
use crate::measure::curve::{Curve, camps, median_times};

/// Keeps, of each shape, the fastest run and those that agree with it.
pub(super) fn keep_consistent(runs: &mut Vec<Measurement>) -> Vec<Warning> {
    let mut shapes: Vec<Vec<Measurement>> = Vec::new();
    for run in runs.drain(..) {
        match shapes.iter_mut().find(|shape| run.has_shape_of(&shape[0])) {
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
    let (camp_of, widest) = camps(&curves);
    let mut camp_of = camp_of.into_iter();
    let set_aside = runs.extract_if(.., |_| camp_of.next() != Some(0)).map(|run| run.name);
    let set_aside: Vec<String> = set_aside.collect();
    let fitted = runs.iter().map(|run| run.name.clone()).collect();
    (!set_aside.is_empty()).then_some(Warning::Contradiction { fitted, set_aside, ratio: widest })
}
