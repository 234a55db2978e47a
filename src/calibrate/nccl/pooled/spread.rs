//! How far the intervals must reach to hold 90% of the rows of healthy sites that a fit never saw.

use std::sync::Arc;

use super::Site;
use super::solver::{Pool, Solution};
use crate::Model;
use crate::measure::dataset::{Entry, Health};
use crate::model::nccl::{Parameters, Spread};
use crate::validate::without_spikes;

const FOLDS: usize = 4;
const TAIL: f64 = 0.05;
/// With fewer sites than this a tail cannot be seen, so the normal distribution's is kept.
const FEWEST_SITES: usize = 5;

/// Errors in standard deviations, each with its weight.
type Scores = Vec<(f64, f64)>;

pub(super) fn cross_validated(sites: &[Site], whole: &Solution, entries: &[&Entry]) -> Spread {
    let mut names: Vec<&str> = sites.iter().map(|site| site.name).collect();
    names.dedup();
    if names.len() < FEWEST_SITES {
        return Spread::NORMAL;
    }
    let mut sides: [Vec<Scores>; 2] = Default::default();
    for fold in 0..FOLDS {
        let unseen: Vec<&str> = names.iter().copied().skip(fold).step_by(FOLDS).collect();
        let pool = Pool::new(sites.iter().filter(|site| !unseen.contains(&site.name)));
        let defaults = Arc::new(pool.defaults(&pool.solve(whole.clone())));
        let model = Model::from(Parameters::new(defaults, None));
        for (site, crosses_network) in unseen.iter().flat_map(|site| [(site, false), (site, true)])
        {
            let healthy =
                entries.iter().filter(|it| it.site == *site && it.health == Health::Healthy);
            let scores = scores(&model, healthy.copied(), crosses_network);
            sides[usize::from(crosses_network)].extend((!scores.is_empty()).then_some(scores));
        }
    }
    let [one_domain, network] = sides.map(reach);
    Spread { one_domain, network }
}

/// One site's scores, weighted so that its runs count alike and add up to one.
fn scores<'a>(
    model: &Model,
    entries: impl Iterator<Item = &'a Entry>,
    crosses_network: bool,
) -> Scores {
    let of_run = |entry: &Entry| {
        let run = entry.measurement.as_ref().ok()?;
        let predictor = model.predictor(&run.cluster, run.collective, run.forced).ok()?;
        let rows = without_spikes(&run.rows);
        let scores = rows.iter().map(|row| {
            Some((row.time / predictor.time(row.size)).ln() / predictor.deviation(row.size)?)
        });
        scores
            .collect::<Option<Vec<f64>>>()
            .filter(|_| (predictor.layout().domains > 1) == crosses_network)
    };
    let runs: Vec<Vec<f64>> = entries.filter_map(of_run).collect();
    let weighted = |run: &Vec<f64>| {
        run.iter().map(|&score| (score, 1.0 / (run.len() * runs.len()) as f64)).collect::<Scores>()
    };
    runs.iter().flat_map(weighted).collect()
}

fn reach(sites: Vec<Scores>) -> [f64; 2] {
    if sites.len() < FEWEST_SITES {
        return Spread::NORMAL.network;
    }
    let tail = TAIL * sites.len() as f64;
    let mut scores = sites.concat();
    scores.sort_by(|a, b| a.0.total_cmp(&b.0));
    let quantile = |inwards: &mut dyn Iterator<Item = &(f64, f64)>| {
        let mut passed = 0.0;
        let mut beyond = inwards.skip_while(|score| {
            passed += score.1;
            passed < tail
        });
        beyond.next().map_or(0.0, |score| score.0)
    };
    [-quantile(&mut scores.iter()), quantile(&mut scores.iter().rev())].map(|reach| reach.max(0.0))
}
