//! A step's uncertainty, from that of its collectives. Compute times are taken as exact.
//!
//! One model predicts them all, so their errors are taken to move together. That is the cautious
//! choice: errors that were independent would partly cancel.

use super::Placed;
use crate::Time;

/// The low and high ends of an interval, as factors on the expected value.
type Spread = [f64; 2];
const EXACT: Spread = [1.0; 2];

impl Placed<'_> {
    pub(crate) fn interval(&self) -> Option<(Time, Time)> {
        let spreads = self.spreads().filter(|spreads| !spreads.is_empty())?;
        Some((self.time_at(&spreads, 0), self.time_at(&spreads, 1)))
    }

    /// An interval for this step's time over `other`'s. It has two parts, added in quadrature: an
    /// error that both designs share moves the ratio only as far as they hide it differently, and
    /// each pair of like collectives has the interval of its own ratio.
    pub(crate) fn ratio_interval(&self, other: &Self) -> Option<(f64, f64)> {
        let (mut own, theirs) = (self.spreads()?, other.spreads()?);
        if own.is_empty() && theirs.is_empty() {
            return None;
        }
        let mut theirs_own = theirs.clone();
        let (mut shared, mut theirs_shared) = (vec![EXACT; own.len()], vec![EXACT; theirs.len()]);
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
            (own[index], theirs_own[pair]) = ([low / expected, high / expected], EXACT);
            (shared[index], theirs_shared[pair]) = (theirs[pair], theirs[pair]);
        }
        let expected = self.time() / other.time();
        let shift = |time: Time, other_time: Time| (time / other_time / expected).ln();
        let together =
            [0, 1].map(|end| shift(self.time_at(&shared, end), other.time_at(&theirs_shared, end)));
        let apart =
            [0, 1].map(|end| shift(self.time_at(&own, end), other.time_at(&theirs_own, 1 - end)));
        let down = together[0].min(together[1]).min(0.0).hypot(apart[0]);
        let up = together[0].max(together[1]).max(0.0).hypot(apart[1]);
        Some((expected * (-down).exp(), expected * up.exp()))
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
