//! Likely causes: the run is predicted again under each fault, and the faults are ranked by fit.

use serde::Serialize;

use super::facts::Topic;
use super::finding::{Finding, Layer};
use super::series::{Series, grouped};
use super::spread::lower_median;
use crate::measure::Measurement;
use crate::topology::{Cluster, Launch, Transport, Wiring};
use crate::validate::Bands;
use crate::{Bandwidth, Bytes, Forced, Model, Time};

const MOST_CAUSES: usize = 3;
/// A cause must leave at most this share of the healthy cluster's misfit.
const MUST_EXPLAIN: f64 = 0.5;
/// And it must come this near to the measured times, or it explains nothing.
const WORST_MISFIT: f64 = 0.3;
/// The rates, in GB/s, that sockets commonly reach over a cluster's other network.
const SOCKET_RATES: [f64; 4] = [1.25, 3.125, 6.25, 12.5];

#[derive(Debug, Clone, PartialEq, Serialize)]
pub(crate) struct Cause {
    pub cause: String,
    /// How far the times predicted with this fault lie from the measured ones.
    pub misfit_percent: f64,
    pub layer: Layer,
    pub next_experiment: &'static str,
}

/// The job as it would be with one fault.
struct Hypothesis {
    name: String,
    check: Check,
    cluster: Cluster,
    forced: Forced,
}

/// The layer, and the smallest experiment.
type Check = (Layer, &'static str);

const NICS: Check = (
    Layer::Network,
    "Check with `ibstat` that every NIC is up at its full rate, and that NCCL_IB_HCA and the job's \
     container expose them all.",
);
const SOCKETS: Check = (
    Layer::Transport,
    "Rerun one size on two nodes with NCCL_DEBUG=INFO, and look for `via NET/Socket`.",
);
const LINKS: Check = (
    Layer::GpuLinks,
    "Check the links with `nvidia-smi nvlink -s` and `nvidia-smi topo -m`, and the PCIe width with \
     `lspci -vv`.",
);
const PCIE_LINKS: Check = (
    Layer::GpuLinks,
    "Check the layout with `nvidia-smi topo -m`, and each GPU's PCIe speed, width and ACS with \
     `lspci -vv`, then rerun the largest size on pairs of GPUs.",
);
const XGMI_LINKS: Check = (
    Layer::GpuLinks,
    "Check the links with `rocm-smi --showtopo`, then rerun the largest size on pairs of GPUs.",
);
const P2P: Check = (
    Layer::Transport,
    "Run `nvidia-smi topo -p2p r`, and look for `via SHM` with NCCL_DEBUG=INFO.",
);
const TUNER: Check = (
    Layer::Tuner,
    "Rerun with NCCL_ALGO, NCCL_PROTO and NCCL_NVLS_ENABLE unset, and see what is chosen with \
     NCCL_DEBUG=INFO NCCL_DEBUG_SUBSYS=INIT,TUNING.",
);
const CHANNELS: Check = (
    Layer::Channels,
    "Rerun with NCCL_MAX_NCHANNELS and NCCL_MAX_CTAS unset, and look for `coll channels` with \
     NCCL_DEBUG=INFO.",
);
const LAUNCH: Check = (Layer::Host, "Rerun with one process for each GPU: `-g 1` under mpirun.");

struct Hypotheses<'a> {
    job: &'a Measurement,
    list: Vec<Hypothesis>,
}

impl Hypotheses<'_> {
    /// Adds the fault, unless the job is already like that.
    fn add(&mut self, name: impl ToString, check: Check, edit: impl Fn(&mut Cluster, &mut Forced)) {
        let (mut cluster, mut forced) = (self.job.cluster.clone(), self.job.forced);
        edit(&mut cluster, &mut forced);
        if (&cluster, forced) != (&self.job.cluster, self.job.forced) {
            self.list.push(Hypothesis { name: name.to_string(), check, cluster, forced });
        }
    }

    fn in_the_network(&mut self, transports: Option<&str>) {
        let Some((network, _)) = self.job.cluster.crossed_network() else { return };
        let mut with = |name: &str, check, nics: u32, nic_rate, transport| {
            self.add(name, check, |cluster, _| {
                if let Some(it) = &mut cluster.network {
                    (it.nics, it.nic_rate, it.transport) = (nics, nic_rate, transport);
                    it.sharp &= transport == Transport::InfiniBand;
                }
            });
        };
        let (nics, rate, kind) = (network.nics, network.nic_rate, network.transport);
        for (divisor, name) in
            [(2, "half the NICs"), (4, "a quarter of the NICs"), (nics, "one NIC")]
        {
            if nics >= divisor {
                with(&format!("only {name} in use"), NICS, nics / divisor, rate, kind);
            }
        }
        with("a NIC link at half its rate", NICS, nics, rate / 2.0, kind);
        with("a NIC link at a quarter of its rate", NICS, nics, rate / 4.0, kind);
        if kind != Transport::Tcp && transports.is_none_or(|it| it.contains("Socket")) {
            for socket_rate in SOCKET_RATES.map(Bandwidth::from_gigabytes_per_second) {
                with("sockets in place of RDMA", SOCKETS, 1, socket_rate.min(rate), Transport::Tcp);
            }
        }
    }

    fn in_the_node(&mut self, transports: Option<&str>) {
        let cluster = &self.job.cluster;
        if cluster.gpus_per_node == 1 && cluster.node.nodes_per_domain == 1 {
            return;
        }
        let on_pcie = |cluster: &mut Cluster| {
            let links = &mut cluster.node.interconnect;
            (links.wiring, links.rate) = (Wiring::Pcie, links.pcie_rate);
            cluster.software.nvls = false;
        };
        if cluster.node.nodes_per_domain == 1 {
            let own =
                if cluster.node.interconnect.wiring == Wiring::Xgmi { "xGMI" } else { "NVLink" };
            self.add(format!("PCIe in place of {own}"), LINKS, |cluster, _| on_pcie(cluster));
            if transports.is_none_or(|it| it.contains("SHM")) {
                self.add("P2P off, so data passes through host memory", P2P, |cluster, _| {
                    on_pcie(cluster);
                    cluster.node.p2p = false;
                });
            }
        }
        for (share, name) in [(0.5, "half"), (0.25, "a quarter of")] {
            let name = format!("a GPU whose links give {name} their rate");
            self.add(name, LINKS, |cluster, _| cluster.node.slow_link *= share);
        }
    }

    fn in_the_software(&mut self, series: &Series) {
        let facts = &series.facts;
        if facts.get(Topic::Nvls).is_none_or(|it| it != "on") {
            self.add("NVLS off", TUNER, |cluster, _| cluster.software.nvls = false);
        }
        if facts.get(Topic::Launch).is_none() {
            self.add("one process driving several GPUs", LAUNCH, |cluster, _| {
                cluster.software.launch = Launch::SingleProcess;
            });
        }
        let logged = facts.get(Topic::Channels).and_then(|it| it.parse().ok());
        for channels in logged.map_or(vec![1, 2, 4, 8], |count| vec![count]) {
            self.add("too few channels", CHANNELS, |_, forced| forced.channels = Some(channels));
        }
    }
}

/// The faults that would slow the `healthy` times down to those of `series`, the best fit first.
/// Faults that the debug lines rule out are not tried.
pub(super) fn rank(
    series: &Series,
    healthy: &[(Bytes, Time)],
    job: &Measurement,
    model: &Model,
    bands: &Bands,
) -> Vec<Cause> {
    let Ok(sound) = model.predictor(&job.cluster, job.collective, job.forced) else {
        return Vec::new();
    };
    let by_band = grouped(healthy, |(size, _)| bands.of(*size).from);
    // The mean over bands of the median distance, in logarithms.
    let misfit = |slowdown: &dyn Fn(Bytes) -> f64| {
        let distance = |&&(size, time): &&(Bytes, Time)| {
            (time * slowdown(size) / series.curve[&size].median).ln().abs()
        };
        let each = by_band.values().filter_map(|rows| lower_median(rows.iter().map(distance)));
        each.sum::<f64>() / by_band.len() as f64
    };
    let mut hypotheses = Hypotheses { job, list: Vec::new() };
    let transports = series.facts.get(Topic::Transport);
    hypotheses.in_the_network(transports.as_deref());
    hypotheses.in_the_node(transports.as_deref());
    hypotheses.in_the_software(series);
    let allowed = (MUST_EXPLAIN * misfit(&|_| 1.0)).min(WORST_MISFIT.ln_1p());
    let fitted = |Hypothesis { name, check: (layer, next_experiment), cluster, forced }| {
        let faulty = model.predictor(&cluster, job.collective, forced).ok()?;
        let misfit = misfit(&|size| faulty.time(size) / sound.time(size));
        let misfit_percent = 100.0 * misfit.exp_m1();
        (misfit < allowed).then_some(Cause { cause: name, misfit_percent, layer, next_experiment })
    };
    let mut causes: Vec<_> = hypotheses.list.into_iter().filter_map(fitted).collect();
    causes.sort_by(|a, b| a.misfit_percent.total_cmp(&b.misfit_percent));
    let mut named = std::collections::BTreeSet::new();
    causes.retain(|it| named.insert(it.cause.clone()));
    causes.truncate(MOST_CAUSES);
    causes
}

/// Replaces advice about NVLink where the node has none.
pub(super) fn suit_to_links(finding: &mut Finding, cluster: &Cluster) {
    let (layer, next) = match cluster.node.interconnect.wiring {
        Wiring::Pcie => PCIE_LINKS,
        Wiring::Xgmi => XGMI_LINKS,
        _ => return,
    };
    if finding.layer == layer {
        finding.next_experiment = next.into();
    }
    for cause in finding.causes.iter_mut().filter(|it| it.layer == layer) {
        cause.next_experiment = next;
    }
}

/// Gives `finding` its causes, and the best one's layer and experiment.
pub(super) fn attach(finding: &mut Finding, causes: Vec<Cause>) {
    if let Some(best) = causes.first() {
        finding.layer = best.layer;
        finding.next_experiment = best.next_experiment.into();
    }
    finding.causes = causes;
}
