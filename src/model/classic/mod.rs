//! The textbook α-β formulas.

mod curve;

pub(super) use curve::Curve;

use super::{Scope, Side};
use crate::topology::{Cluster, Layout, Level, Wiring};
use crate::{Bandwidth, Error, Result, Time};

pub(super) const REVISION: u32 = 1;

/// NCCL's own figures for one hop, in its low-latency protocol.
const NVLINK_STEP: Time = Time::from_micros(0.6);
const PCIE_STEP: Time = Time::from_micros(1.0);

/// α, β and u_r for each side, and T_sw. What is not set follows from the hardware.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Parameters {
    pub domain: LevelParameters,
    pub network: LevelParameters,
    /// T_sw, added once per collective.
    pub overhead: Time,
    /// The hardware that these were fitted on. Other hardware gets the defaults.
    pub scope: Option<Scope>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) struct LevelParameters {
    /// α: one step, through one switch where there is one.
    pub alpha: Option<Time>,
    /// β: all of one GPU's links in a domain, or one NIC.
    pub beta: Option<Bandwidth>,
    /// u_r: the usable share of β.
    pub utilisation: Option<f64>,
}

/// The links that one step on `level` passes: α = hops × link latency.
pub(crate) fn hops(level: Level, wiring: Wiring) -> f64 {
    match (level, wiring) {
        (Level::Domain, Wiring::Mesh | Wiring::Bridged | Wiring::Xgmi) => 1.0,
        (Level::Domain | Level::Nic, _) => 2.0,
        (Level::Leaf, _) => 4.0,
        (Level::Pod, _) => 6.0,
    }
}

/// The α that `side` has when none is set.
pub(crate) fn default_alpha(side: Side, cluster: &Cluster, layout: &Layout) -> Time {
    match (side, &cluster.network) {
        (Side::Network, Some(network)) => network.link_latency * hops(Level::Nic, layout.wiring),
        _ if layout.wiring == Wiring::Pcie => PCIE_STEP,
        _ => NVLINK_STEP,
    }
}

/// The datasheet's β for `side`.
pub(crate) fn physical_beta(side: Side, cluster: &Cluster, layout: &Layout) -> Bandwidth {
    match (side, &cluster.network) {
        (Side::Network, Some(network)) => network.nic_rate,
        _ if layout.wiring == Wiring::Pcie && cluster.node.interconnect.wiring != Wiring::Pcie => {
            cluster.node.interconnect.pcie_rate
        }
        _ => cluster.node.interconnect.rate,
    }
}

impl Parameters {
    const KEYS: [&str; 7] = [
        "domain.alpha",
        "domain.beta",
        "domain.utilisation",
        "network.alpha",
        "network.beta",
        "network.utilisation",
        "overhead",
    ];

    pub(super) fn set(&mut self, key: &str, value: &str) -> Result<()> {
        let unknown = || Error::unknown("parameter", key, Self::KEYS);
        let about_key = |error: Error| error.about(key);
        let (level, name) = match key.split_once('.') {
            Some(("domain", name)) => (&mut self.domain, name),
            Some(("network", name)) => (&mut self.network, name),
            None if key == "overhead" => {
                self.overhead = value.parse().map_err(about_key)?;
                return Ok(());
            }
            _ => return Err(unknown()),
        };
        match name {
            "alpha" => level.alpha = Some(value.parse().map_err(about_key)?),
            "beta" => level.beta = Some(value.parse().map_err(about_key)?),
            "utilisation" | "utilization" => {
                level.utilisation = Some(parse_utilisation(value).map_err(about_key)?)
            }
            _ => return Err(unknown()),
        }
        Ok(())
    }

    /// The values for `side`, or none where they were fitted on other hardware.
    fn on(&self, side: Side, cluster: &Cluster, layout: &Layout) -> LevelParameters {
        match side {
            _ if self.scope.as_ref().is_some_and(|scope| !scope.covers(side, cluster, layout)) => {
                LevelParameters::default()
            }
            Side::Domain => self.domain,
            Side::Network => self.network,
        }
    }
}

fn parse_utilisation(text: &str) -> Result<f64> {
    text.trim().parse().ok().filter(|share| (1e-6..=1.0).contains(share)).ok_or_else(|| {
        Error::new(
            format!("`{text}` is not a share of the rate"),
            "give a number above 0 and up to 1",
        )
    })
}
