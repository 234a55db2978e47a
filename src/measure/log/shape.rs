//! What must agree before two runs' times can be compared.

use std::fmt;

use super::{Benchmark, Run};
use crate::topology::gpu_for_device;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Shape<'a> {
    pub collective: Benchmark,
    pub ranks: u32,
    pub nodes: Option<u32>,
    pub groups: u32,
    gpu: Option<&'a str>,
    data_type: Option<&'a str>,
    redop: Option<&'a str>,
}

impl<'a> Shape<'a> {
    pub(crate) fn of(run: &'a Run) -> Self {
        let Run { collective, ranks, nodes, groups, data_type, redop, .. } = *run;
        // Drivers spell one GPU in several ways.
        let gpu = run.gpu.as_deref().map(|it| gpu_for_device(it).map_or(it, |gpu| &gpu.name));
        Self { collective, ranks, nodes, groups, gpu, data_type, redop }
    }

    /// The same for shapes that differ only in their ranks.
    pub(crate) fn with_any_ranks(self) -> Self {
        Self { ranks: 0, ..self }
    }

    /// Equal in all that both logs state.
    pub(crate) fn is_like(&self, other: &Self) -> bool {
        (self.collective, self.ranks, self.groups) == (other.collective, other.ranks, other.groups)
            && agree(self.nodes, other.nodes)
            && agree(self.gpu, other.gpu)
            && agree(self.data_type, other.data_type)
            && agree(self.redop, other.redop)
    }
}

fn agree<T: PartialEq>(one: Option<T>, other: Option<T>) -> bool {
    one.zip(other).is_none_or(|(one, other)| one == other)
}

impl fmt::Display for Shape<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} on {} × {}", self.collective, self.ranks, self.gpu.unwrap_or("GPU"))?;
        match self.nodes {
            Some(1) => f.write_str(" in one node")?,
            Some(nodes) => write!(f, " in {nodes} nodes")?,
            None => {}
        }
        if self.groups > 1 {
            write!(f, ", {} groups at once", self.groups)?;
        }
        let labels: Vec<_> = self.data_type.into_iter().chain(self.redop).collect();
        if labels.is_empty() { Ok(()) } else { write!(f, " ({})", labels.join(" ")) }
    }
}
