//! How much of a job's traffic goes up through each tier, and the rate that it finds there.

use arrayvec::ArrayVec;

use super::{Clos, Placement, Routing, fullest_uplink};
use crate::Bandwidth;
use crate::topology::{Cluster, Crossing, Layout, Level, Network, Pattern, Tier};

/// Keeps rounding from naming uplinks as the bottleneck when they only match the NICs.
const TIE_MARGIN: f64 = 1.0 + 1e-9;
/// A domain has a parent in one tree, and a parent and two children in the other.
const TREE_PEERS: f64 = 4.0;

/// What a leaf or a pod holds, and how traffic is spread over its uplinks.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(in crate::topology) struct Group {
    /// Domains under it. A fraction where its ports do not divide evenly.
    domains: f64,
    endpoints: f64,
    uplinks: f64,
    /// The share of each uplink that other jobs leave.
    free: f64,
    /// Flows per connection, under ECMP.
    hashed_flows: Option<u32>,
}

impl Network {
    /// The tiers that a job of `domains` crosses, when its NICs in one domain add up to `wire_rate`.
    pub(in crate::topology) fn tiers(
        &self,
        clos: &Clos,
        domains: u32,
        nodes_per_domain: u32,
        wire_rate: Bandwidth,
    ) -> ArrayVec<Tier, 2> {
        let fabric = &self.fabric;
        let ports_per_domain = match fabric.rail_optimised {
            true => 1.0,
            false => f64::from(self.nics) * f64::from(nodes_per_domain),
        };
        let (mut endpoints, mut uplinks) = (1.0, 1.0);
        let splits = [(Level::Leaf, clos.leaf), (Level::Pod, clos.spine)];
        let tiers = splits.into_iter().take(clos.tiers as usize - 1).map(|(level, split)| {
            endpoints *= f64::from(split.down);
            uplinks *= f64::from(split.up);
            // A 1:1 middle tier carries what the leaves let through, so collisions count once.
            let is_hashed =
                fabric.routing == Routing::Ecmp && (level == Level::Leaf || split.up < split.down);
            let group = Group {
                domains: match fabric.placement {
                    Placement::Packed => f64::max(endpoints / ports_per_domain, 1.0),
                    Placement::Scattered => 1.0,
                },
                endpoints,
                uplinks,
                free: 1.0 - fabric.background_load,
                hashed_flows: is_hashed.then_some(fabric.flows_per_connection),
            };
            Tier {
                level,
                domains: group.domains as u32,
                uplink: wire_rate * (uplinks / endpoints),
                group,
            }
        });
        tiers.filter(|tier| tier.domains < domains).collect()
    }
}

impl Pattern {
    /// The share of the traffic of `inside` consecutive domains, out of `all`, that leaves them.
    fn leaving(self, inside: f64, all: f64) -> f64 {
        let to_everyone = (all - inside) / (all - 1.0);
        match self {
            Self::Neighbour | Self::InSwitch => 1.0 / inside,
            // Half the edges span one domain, a quarter span two, and so on.
            Self::Tree => f64::min((1.0 + inside.log2() / 2.0) / inside, to_everyone),
            Self::AllToAll => to_everyone,
        }
    }

    /// The connections over which one NIC's traffic is divided.
    fn connections(self, all: f64) -> f64 {
        match self {
            Self::Neighbour | Self::InSwitch => 1.0,
            Self::Tree => TREE_PEERS.min(all - 1.0),
            Self::AllToAll => all - 1.0,
        }
    }
}

impl Layout {
    /// What `pattern` sends through each of [`Self::tiers`].
    pub(crate) fn crossings(&self, pattern: Pattern) -> ArrayVec<Crossing, 2> {
        let all = f64::from(self.domains);
        let crossing = |tier: &Tier| {
            let group = tier.group;
            let share = pattern.leaving(group.domains, all);
            let (evenness, spread) = match group.hashed_flows {
                // The switches set up their reduction trees, so those are not hashed.
                Some(flows) if pattern != Pattern::InSwitch => {
                    let connections = share * group.endpoints * pattern.connections(all);
                    let flows = connections.round().max(1.0) * f64::from(flows);
                    let fullest = fullest_uplink(flows, group.uplinks);
                    (flows / group.uplinks / fullest.mean, fullest.deviation / fullest.mean)
                }
                _ => (1.0, 0.0),
            };
            let rate = tier.uplink * (group.free * evenness * TIE_MARGIN);
            Crossing { level: tier.level, share, rate, spread }
        };
        self.tiers.iter().map(crossing).collect()
    }
}

impl Cluster {
    /// Whether the job's fabric has a tier with fewer uplinks than downlinks, under either placement.
    pub(crate) fn is_oversubscribed(&self) -> bool {
        self.scattered().is_some_and(|scattered| {
            scattered.layout().tiers.iter().any(|tier| tier.group.uplinks < tier.group.endpoints)
        })
    }

    /// The share of a leaf's traffic that can leave it before its uplinks set the pace, when the
    /// flows are spread evenly. Absent where there are no uplinks.
    pub(crate) fn break_even_share(&self) -> Option<f64> {
        let layout = self.scattered()?.layout();
        let leaf = layout.tiers.first()?;
        Some(f64::min(leaf.uplink * leaf.group.free / layout.exit, 1.0))
    }

    /// Where the job sits under the leaves, if it crosses the network.
    pub(crate) fn placement(&self) -> Option<Placement> {
        self.crossed_network().map(|(network, _)| network.fabric.placement)
    }

    pub(crate) fn placed(&self, placement: Placement) -> Option<Self> {
        let mut cluster = self.clone();
        cluster.network.as_mut()?.fabric.placement = placement;
        cluster.crossed_network().is_some().then_some(cluster)
    }

    fn scattered(&self) -> Option<Self> {
        self.placed(Placement::Scattered)
    }
}

#[cfg(test)]
mod tests;
