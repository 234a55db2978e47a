//! The runs of one shape, merged into one time per size, without their lone spikes.

use std::collections::BTreeMap;

use crate::calibrate::fitter::Discounted;
use crate::measure::Measurement;
use crate::model::nccl::{Footprint, Job, Task};
use crate::units::significant;
use crate::{Bytes, Result, Time};

/// A row is slow when it takes this many times longer than the rows around it allow.
const SLOW: f64 = 1.5;

#[derive(Debug, Clone)]
pub(super) struct Sweep<'a> {
    /// The first of the runs.
    pub run: &'a Measurement,
    pub task: Task,
    /// By rising size. Never empty.
    pub rows: Vec<(Bytes, Time)>,
    /// The slow rows that neighbouring sizes or other runs confirm.
    pub cliffs: Vec<Bytes>,
}

/// A shape's first run, the times of all its runs by size, and its cliffs.
type Merged<'a> = (&'a Measurement, BTreeMap<Bytes, Vec<Time>>, Vec<Bytes>);

/// One time for each size of one run, and by how much each is slow.
struct Reduced {
    rows: Vec<(Bytes, Time)>,
    excess: Vec<f64>,
}

pub(super) fn sweeps(runs: &[Measurement]) -> Result<(Vec<Sweep<'_>>, Vec<Discounted>)> {
    let mut discounted = Vec::new();
    let reduced: Vec<Reduced> = runs.iter().map(|run| Reduced::new(run, &mut discounted)).collect();
    let mut shapes: Vec<Merged> = Vec::new();
    for (place, (run, own)) in runs.iter().zip(&reduced).enumerate() {
        let known = shapes.iter().position(|it| it.0.has_shape_of(run));
        let at = known.unwrap_or_else(|| {
            shapes.push((run, BTreeMap::new(), Vec::new()));
            shapes.len() - 1
        });
        let (_, times, cliffs) = &mut shapes[at];
        for (row, &(size, time)) in own.rows.iter().enumerate() {
            let mut others =
                runs.iter().zip(&reduced).enumerate().filter(|it| it.0 != place).map(|it| it.1);
            let mut is_confirmed = || {
                own.has_slow_neighbour(row)
                    || repeats(run, size) > 1
                    || others.any(|(other, rows)| {
                        other.collective == run.collective && rows.is_slow_at(size)
                    })
            };
            if own.excess[row] <= SLOW {
                times.entry(size).or_default().push(time);
            } else if is_confirmed() {
                times.entry(size).or_default().push(time);
                cliffs.push(size);
            } else {
                let reason = format!(
                    "a lone spike, {}× what the sizes around it allow",
                    significant(own.excess[row], 2)
                );
                discounted.push(Discounted { run: run.name.clone(), size, measured: time, reason });
            }
        }
    }
    let sweeps = shapes.into_iter().map(|(run, times, mut cliffs)| {
        cliffs.sort_unstable();
        cliffs.dedup();
        let rows = times.into_iter().map(|(size, times)| (size, typical(times))).collect();
        Ok(Sweep { run, task: task(run)?, rows, cliffs })
    });
    Ok((sweeps.collect::<Result<_>>()?, discounted))
}

pub(super) fn task(run: &Measurement) -> Result<Task> {
    Task::new(Job::new(&run.cluster, run.cluster.layout(), run.collective, run.forced))
        .map_err(|it| it.about(&run.name))
}

impl Sweep<'_> {
    pub(super) fn footprint(&self) -> Footprint {
        let sizes = self.rows.iter().map(|row| row.0);
        Footprint::new(&self.run.name, &self.run.cluster, &self.task.job, sizes)
    }
}

fn repeats(run: &Measurement, size: Bytes) -> usize {
    run.rows.iter().filter(|row| row.size == size).count()
}

/// The median, or the lower of the middle two where they are far apart: errors are one-sided.
fn typical(mut times: Vec<Time>) -> Time {
    times.sort_by(|a, b| a.as_micros().total_cmp(&b.as_micros()));
    let (lower, upper) = (times[(times.len() - 1) / 2], times[times.len() / 2]);
    if upper > lower * SLOW { lower } else { (lower + upper) / 2.0 }
}

impl Reduced {
    /// In-place times count as repeats, once scaled by how they usually differ in this run.
    fn new(run: &Measurement, discounted: &mut Vec<Discounted>) -> Self {
        let mut ratios: Vec<f64> = run
            .rows
            .iter()
            .filter_map(|row| Some(row.time / row.in_place?))
            .filter(|it| it.is_finite())
            .collect();
        ratios.sort_by(f64::total_cmp);
        let usual = ratios.get(ratios.len() / 2).copied().unwrap_or(1.0);
        let mut times: BTreeMap<Bytes, Vec<Time>> = BTreeMap::new();
        for row in &run.rows {
            let in_place = row.in_place.filter(|&it| it > Time::ZERO).map(|it| it * usual);
            times.entry(row.size).or_default().extend([row.time].into_iter().chain(in_place));
        }
        let typical: BTreeMap<Bytes, Time> =
            times.into_iter().map(|(size, it)| (size, typical(it))).collect();
        discounted.extend(run.rows.iter().filter(|row| row.time > typical[&row.size] * SLOW).map(
            |row| Discounted {
                run: run.name.clone(),
                size: row.size,
                measured: row.time,
                reason: format!("its repeats or its in-place time give {}", typical[&row.size]),
            },
        ));
        let rows: Vec<(Bytes, Time)> = typical.into_iter().collect();
        Self { excess: excess(&rows), rows }
    }

    fn has_slow_neighbour(&self, row: usize) -> bool {
        let neighbours = [row.checked_sub(1), Some(row + 1)];
        neighbours
            .into_iter()
            .flatten()
            .any(|it| self.excess.get(it).is_some_and(|&excess| excess > SLOW))
    }

    fn is_slow_at(&self, size: Bytes) -> bool {
        self.rows.binary_search_by_key(&size, |row| row.0).is_ok_and(|row| self.excess[row] > SLOW)
    }
}

/// A size need take no longer than any larger one, nor longer per byte than the size before it.
/// The last row has no larger size to show that the curve comes back, so it is never slow.
fn excess(rows: &[(Bytes, Time)]) -> Vec<f64> {
    let mut excess = vec![1.0; rows.len()];
    let mut fastest_larger = Time::from_micros(f64::INFINITY);
    for row in (1..rows.len()).rev() {
        fastest_larger = fastest_larger.min(rows[row].1);
        let (size, time) = rows[row - 1];
        let before =
            row.checked_sub(2).map(|it| rows[it].1 * (size.as_f64() / rows[it].0.as_f64()));
        excess[row - 1] = time / before.map_or(fastest_larger, |it| it.min(fastest_larger));
    }
    excess
}
