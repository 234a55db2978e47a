//! Where a job sits on a cluster, and the rate of each cut that it crosses.

use arrayvec::ArrayVec;

use super::{Cluster, Wiring};
use crate::Bandwidth;
use crate::collective::named_enum;

named_enum! {
    /// A cut that traffic can cross, innermost first.
    pub(crate) enum Level as "level" {
        /// One GPU's links to the rest of its domain.
        Domain = "domain",
        /// The NICs of one domain.
        Nic = "nic",
        /// The uplinks of the leaf switches.
        Leaf = "leaf",
        /// The uplinks out of a pod.
        Pod = "pod",
    }
}

/// Which domains talk to which.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Pattern {
    /// Each sends to the next, as in a ring or a chain.
    Neighbour,
    /// A double binary tree over the domains.
    Tree,
    /// Each sends to all the others alike.
    AllToAll,
    /// Each sends to its switch, which sends one copy up.
    InSwitch,
}

/// A job's view of the cluster. Every rate is in one direction.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Layout {
    pub ranks: u32,
    pub nodes: u32,
    pub domains: u32,
    /// The job's GPUs in its fullest domain.
    pub gpus_per_domain: u32,
    /// What carries the traffic inside a domain.
    pub wiring: Wiring,
    /// What one GPU can send to the job's other GPUs in its domain.
    pub link: Bandwidth,
    /// What one GPU can send to a single other GPU.
    pub pair: Bandwidth,
    /// What one NIC carries. Zero inside one domain.
    pub nic: Bandwidth,
    /// What the job can send out of one domain through all its NICs. Zero inside one domain.
    pub exit: Bandwidth,
    /// The switch tiers whose uplinks the job crosses, lowest first.
    pub tiers: ArrayVec<Tier, 2>,
}

/// One tier's uplinks, as a job sees them.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Tier {
    pub level: Level,
    /// The job's domains under one switch or pod.
    pub domains: u32,
    /// One domain's share of the uplinks.
    pub uplink: Bandwidth,
}

/// The load that one pattern puts on a tier's uplinks.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Crossing {
    pub level: Level,
    /// The share of a domain's NIC traffic that goes up through this tier.
    pub share: f64,
    /// The rate open to that traffic per domain, after routing collisions and other jobs.
    pub rate: Bandwidth,
    /// Standard deviation of the logarithm of that rate, from the luck of hashing.
    pub spread: f64,
}

impl Layout {
    /// What `pattern` sends through each of [`Self::tiers`].
    pub(crate) fn crossings(&self, _pattern: Pattern) -> ArrayVec<Crossing, 2> {
        ArrayVec::new()
    }
}

impl Cluster {
    pub(crate) fn layout(&self) -> Layout {
        let node = &self.node;
        let domains = self.nodes.div_ceil(node.nodes_per_domain);
        // A job is spread evenly over its domains.
        let gpus_per_domain = self.nodes.div_ceil(domains) * self.gpus_per_node;
        let links = node.interconnect;
        let per_peer = |group: u32| links.rate / f64::from(group.max(2) - 1);
        let peers = f64::from(gpus_per_domain.max(2) - 1);
        let (wiring, link, pair) = match links.wiring {
            Wiring::Switched | Wiring::Pcie => (links.wiring, links.rate, links.rate),
            Wiring::Mesh | Wiring::Xgmi => {
                (links.wiring, per_peer(node.gpus) * peers, per_peer(node.gpus))
            }
            Wiring::Bridged if gpus_per_domain <= links.bridged_gpus => {
                let pair = per_peer(links.bridged_gpus.min(node.gpus));
                (Wiring::Bridged, pair * peers, pair)
            }
            Wiring::Bridged => (Wiring::Pcie, links.pcie_rate, links.pcie_rate),
        };
        let (nic, exit) = match &self.network {
            Some(network) if domains > 1 => {
                let share = f64::from(network.nics * self.gpus_per_node) / f64::from(node.gpus);
                (
                    network.nic_rate,
                    network.nic_rate * share.ceil() * f64::from(self.nodes / domains),
                )
            }
            _ => Default::default(),
        };
        Layout {
            ranks: self.nodes * self.gpus_per_node,
            nodes: self.nodes,
            domains,
            gpus_per_domain,
            wiring,
            link,
            pair,
            nic,
            exit,
            tiers: ArrayVec::new(),
        }
    }
}
