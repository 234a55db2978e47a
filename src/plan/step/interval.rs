//! A step's uncertainty, from that of its collectives. Compute times are taken as exact.
//!
//! One model predicts them all, so their errors are taken to move together. That is the cautious
//! choice: errors that were independent would partly cancel.

use super::Placed;
use crate::Time;

/// The low and high ends of an interval, as factors on the expected value.
type Spread = [f64; 2];
const EXACT: Spread = [1.0; 2];

/// For each flow of one design, the doubt that it shares with another design, and the rest.
struct Doubts {
    shared: Vec<Spread>,
    own: Vec<Spread>,
}

impl Doubts {
    fn unshared(own: Vec<Spread>) -> Self {
        Self { shared: vec![EXACT; own.len()], own }
    }
}

impl Placed<'_> {
    pub(crate) fn interval(&self) -> Option<(Time, Time)> {
        let spreads = self.spreads().filter(|spreads| !spreads.is_empty())?;
        Some((self.time_at(&spreads, 0), self.time_at(&spreads, 1)))
    }

    /// An interval for this step's time over `other`'s. It has two parts, added in quadrature: an
    /// error that both designs share moves the ratio only as far as they hide it differently, and
    /// each pair of like collectives has the interval of its own ratio.
    pub(crate) fn ratio_interval(&self, other: &Self) -> Option<(f64, f64)> {
        let mut ours = Doubts::unshared(self.spreads()?);
        let mut theirs = Doubts::unshared(other.spreads()?);
        if ours.own.is_empty() && theirs.own.is_empty() {
            return None;
        }
        let mut unpaired: Vec<_> = other.flows().enumerate().collect();
        for (index, (flow, predictor)) in self.flows().enumerate() {
            let Some(at) = unpaired.iter().position(|(_, (it, _))| {
                (&it.name, it.team, it.collective) == (&flow.name, flow.team, flow.collective)
            }) else {
                continue;
            };
            let (pair, (like, like_predictor)) = unpaired.remove(at);
            let (low, high) = predictor.ratio_interval(flow.size, like_predictor, like.size)?;
            let expected = self.costs[index].time / other.costs[pair].time;
            ours.own[index] = [low / expected, high / expected];
            theirs.shared[pair] = std::mem::replace(&mut theirs.own[pair], EXACT);
            ours.shared[index] = theirs.shared[pair];
        }
        Some(self.ratio_under(&ours, other, &theirs))
    }

    fn ratio_under(&self, ours: &Doubts, other: &Self, theirs: &Doubts) -> (f64, f64) {
        let expected = self.time() / other.time();
        let shift = |time: Time, other_time: Time| (time / other_time / expected).ln();
        let together = [0, 1]
            .map(|end| shift(self.time_at(&ours.shared, end), other.time_at(&theirs.shared, end)));
        let apart = [0, 1]
            .map(|end| shift(self.time_at(&ours.own, end), other.time_at(&theirs.own, 1 - end)));
        let down = together[0].min(together[1]).min(0.0).hypot(apart[0]);
        let up = together[0].max(together[1]).max(0.0).hypot(apart[1]);
        (expected * (-down).exp(), expected * up.exp())
    }

    fn spreads(&self) -> Option<Vec<Spread>> {
        let spreads = self.flows().zip(&self.costs).map(|((flow, predictor), cost)| {
            let (low, high) = predictor.interval(flow.size)?;
            Some([low / cost.time, high / cost.time])
        });
        spreads.collect()
    }

    fn time_at(&self, spreads: &[Spread], end: usize) -> Time {
        self.time_with(spreads.iter().map(|spread| spread[end]))
    }
}

#[cfg(test)]
mod tests {
    use approx::assert_relative_eq;

    use super::super::workload::Workload;
    use super::*;
    use crate::topology::ClusterSpec;
    use crate::{Forced, Model};

    /// The interval of a step with 20 ms of traffic over that of a step with 40 ms.
    fn ratio(compute: &str, shared: Spread, own: Spread) -> (f64, f64) {
        let mut spec = ClusterSpec::default();
        for assignment in ["node.preset=dgx-h100", "nodes=2", "gpus_per_node=1"] {
            spec.assign(assignment).unwrap();
        }
        let (cluster, mut model) = (spec.resolve().unwrap(), Model::classic());
        model.set("network.alpha", "0").unwrap();
        let workloads = ["1GB", "2GB"].map(|size| {
            let list = format!("collectives = [{{ collective = 'all_reduce', size = '{size}' }}]");
            Workload::parse(&format!("compute = '{compute}'\n{list}"), "job").unwrap()
        });
        let [ours, theirs] = workloads
            .each_ref()
            .map(|workload| Placed::new(workload, &cluster, &model, Forced::default()).unwrap());
        let doubts = |own| Doubts { shared: vec![shared], own: vec![own] };
        ours.ratio_under(&doubts(own), &theirs, &doubts(EXACT))
    }

    #[test]
    fn shared_doubt_cancels_except_against_compute() {
        for ((low, high), expected) in [
            (ratio("0", [0.5, 2.0], EXACT), (0.5, 0.5)),
            (ratio("10ms", [0.5, 2.0], EXACT), (50.0 / 90.0, 20.0 / 30.0)),
            (ratio("10ms", EXACT, [0.9, 1.2]), (28.0 / 50.0, 34.0 / 50.0)),
        ] {
            assert_relative_eq!(low, expected.0, epsilon = 1e-9);
            assert_relative_eq!(high, expected.1, epsilon = 1e-9);
        }
    }
}
