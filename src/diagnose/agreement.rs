//! Runs of one shape that contradict each other. An average would describe none of them.

use std::collections::BTreeMap;

use super::some_of;
use crate::Bytes;
use crate::measure::Row;
use crate::measure::curve::{Curve, contradicting_gap, median_times};
use crate::measure::log::Run;
use crate::units::significant;

/// Items in groups that agree, the fastest group first.
pub(super) struct Camps<T> {
    pub groups: Vec<Vec<T>>,
    /// In words, where there is more than one group.
    pub contradiction: Option<String>,
}

impl<T> Camps<T> {
    pub(super) fn of<'a>(items: Vec<T>, runs: impl Fn(&T) -> Vec<&'a Run>) -> Self {
        let rows = |item| Vec::<Row>::from_iter(runs(item).into_iter().flat_map(Run::rows));
        let curves: Vec<Curve> = items.iter().map(|item| median_times(&rows(item))).collect();
        let (mut leaders, mut widest) = (Vec::<Curve>::new(), 1.0f64);
        let mut camp_of = vec![0; items.len()];
        for at in fastest_first(&curves) {
            let own = &curves[at];
            let gap =
                |it: &Curve| contradicting_gap(own, it).or_else(|| contradicting_gap(it, own));
            widest = leaders.first().and_then(gap).map_or(widest, |it| widest.max(it.ratio));
            let camp = leaders.iter().position(|it| gap(it).is_none()).unwrap_or(leaders.len());
            leaders.resize(leaders.len().max(camp + 1), Curve::new());
            for (&size, &time) in own {
                leaders[camp].entry(size).or_insert(time);
            }
            camp_of[at] = camp;
        }
        let mut groups: Vec<Vec<T>> = leaders.iter().map(|_| Vec::new()).collect();
        items.into_iter().zip(camp_of).for_each(|(item, camp)| groups[camp].push(item));
        let names =
            |camps: &[Vec<T>]| some_of(camps.iter().flatten().flat_map(&runs).map(|run| &run.name));
        let contradiction = (groups.len() > 1).then(|| {
            let (fast, slow) = (names(&groups[..1]), names(&groups[1..]));
            format!("{slow} and the faster {fast} are {}× apart", significant(widest, 3))
        });
        Self { groups, contradiction }
    }
}

/// The places of `curves`, by their mean distance from the best time at each size.
fn fastest_first(curves: &[Curve]) -> Vec<usize> {
    let mut least: BTreeMap<Bytes, f64> = BTreeMap::new();
    for (&size, &time) in curves.iter().flatten() {
        least.insert(size, least.get(&size).map_or(time, |other| other.min(time)));
    }
    let lag = |curve: &Curve| {
        curve.iter().map(|(size, time)| (time / least[size]).ln()).sum::<f64>() / curve.len() as f64
    };
    let lags: Vec<f64> = curves.iter().map(lag).collect();
    let mut places: Vec<usize> = (0..curves.len()).collect();
    places.sort_by(|&a, &b| lags[a].total_cmp(&lags[b]));
    places
}
