//! What the catalog holds about each kind of hardware. Users' own definitions have the same form.

use serde::Deserialize;

use crate::topology::spec::values;
use crate::topology::{Transport, Wiring};
use crate::{Bandwidth, Time};

/// What every entry says about itself.
pub(crate) trait Entry {
    /// What messages call this kind of entry.
    const WHAT: &str;
    fn aliases(&self) -> &[String];
    fn source(&self) -> Option<&str>;
    /// The figures that no good source confirms.
    fn unconfirmed(&self) -> Option<&str>;
}

macro_rules! entry {
    ($(#[$meta:meta])* $type:ident as $what:literal { $($fields:tt)* }) => {
        $(#[$meta])*
        #[derive(Debug, Deserialize)]
        #[serde(deny_unknown_fields)]
        pub(crate) struct $type {
            $($fields)*
            #[serde(default)]
            aliases: Vec<String>,
            source: Option<String>,
            unconfirmed: Option<String>,
        }

        impl Entry for $type {
            const WHAT: &str = $what;

            fn aliases(&self) -> &[String] {
                &self.aliases
            }

            fn source(&self) -> Option<&str> {
                self.source.as_deref()
            }

            fn unconfirmed(&self) -> Option<&str> {
                self.unconfirmed.as_deref()
            }
        }
    };
}

/// A count of things in one node or domain, which is never zero or absurd.
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(try_from = "toml::Value")]
pub(crate) struct Count(pub u32);

impl TryFrom<toml::Value> for Count {
    type Error = crate::Error;

    fn try_from(count: toml::Value) -> crate::Result<Self> {
        values::small_count(&values::text_of(&count)).map(Self)
    }
}

entry! {
    GpuEntry as "GPU" {
        pub family: String,
        /// Its link to other GPUs, if it has one besides PCIe.
        pub link: Option<String>,
        pub links: Option<Count>,
        /// How it is usually wired, where that is not its link's usual way.
        pub wiring: Option<Wiring>,
        pub pcie: Option<String>,
        /// GPUs in a usual node.
        pub gpus: Option<Count>,
        /// Nodes of up to this many GPUs have no NVSwitch.
        pub mesh_gpus: Option<Count>,
        /// Set on cards whose links only take a bridge.
        pub bridged_gpus: Option<Count>,
        pub nvlink_domain: Option<Count>,
        pub p2p: Option<bool>,
        #[serde(default)]
        pub nvls: bool,
        #[serde(default)]
        pub arm_host: bool,
        #[serde(default)]
        pub devices: Vec<String>,
    }
}

impl GpuEntry {
    /// Whether `word`, in lower case, adds nothing to its name that could change its links.
    pub(super) fn is_described_by(&self, word: &str) -> bool {
        const PLAIN: [&str; 8] =
            ["gpu", "tensor", "core", "server", "workstation", "edition", "ac", "vf"];
        let gigabytes = word.strip_suffix("gb").or(word.strip_suffix('g'));
        let is_memory =
            word.starts_with("hbm") || gigabytes.is_some_and(|it| it.parse::<u32>().is_ok());
        let is_on_a_board = self.link.is_some() && self.bridged_gpus.is_none();
        let is_its_form = match word.strip_prefix("nvl") {
            Some(gpus) => self.nvlink_domain.is_some_and(|domain| gpus.parse() == Ok(domain.0)),
            None if word == "pcie" => !is_on_a_board,
            None => is_on_a_board && (word.starts_with("sxm") || word == "oam"),
        };
        PLAIN.contains(&word) || word == self.family || is_memory || is_its_form
    }
}

entry! {
    LinkEntry as "link" {
        #[serde(alias = "family")]
        pub wiring: Wiring,
        #[serde(deserialize_with = "explicit_rate")]
        pub rate: Bandwidth,
        pub count: Option<Count>,
    }
}

fn explicit_rate<'de, D: serde::Deserializer<'de>>(from: D) -> Result<Bandwidth, D::Error> {
    let text = values::text_of(&toml::Value::deserialize(from)?);
    Bandwidth::parse_explicit(&text).map_err(serde::de::Error::custom)
}

impl LinkEntry {
    /// The rate of `count` links, or of as many as a GPU usually has.
    pub(crate) fn total(&self, count: Option<Count>) -> Bandwidth {
        self.rate * f64::from(count.or(self.count).map_or(1, |count| count.0))
    }
}

entry! {
    NicEntry as "NIC" {
        #[serde(alias = "family")]
        pub kind: Transport,
        pub rate: Bandwidth,
        pub latency: Option<Time>,
        #[serde(default)]
        pub typical: bool,
    }
}

entry! {
    SwitchEntry as "switch" {
        pub ports: Count,
        pub rate: Bandwidth,
    }
}

entry! {
    PresetEntry as "node preset" {
        pub gpu: String,
        pub gpus: Count,
        pub nic: String,
        pub nics: Count,
        pub gpus_per_pcie_switch: Option<Count>,
    }
}

entry! {
    ReadEntry as "remote read" {
        /// What a small read costs besides the wire's delay.
        pub fixed: Time,
    }
}
