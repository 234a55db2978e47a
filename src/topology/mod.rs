//! A cluster file and the catalog, resolved into levels, and where a job sits on them.

mod cluster;
pub(crate) mod fabric;
mod layout;

pub use cluster::Cluster;
pub(crate) use cluster::{Gpu, Interconnect, Launch, Network, Node, Software, Transport, Wiring};
pub(crate) use layout::{Layout, Level, Pattern, Tier};
