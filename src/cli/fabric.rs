//! `collcost fabric`.

use super::Outcome;
use super::cluster_args::ClusterArgs;
use super::output::OutputArgs;
use crate::plan::fabric::{self, Questions, Request};
use crate::report::{Format, views};
use crate::topology::Key;
use crate::topology::spec::values::{count, small_count};
use crate::{Bytes, Result, Time};

const EXAMPLES: &str = "Examples:
  collcost fabric --node dgx-h100 --nodes 128 --oversubscription 3 --plot fabric.svg
  collcost fabric --endpoints 3072 --ports 64 --oversubscription 3:1 --partition 1024
  collcost fabric --flows 8 --incast 7 --buffer 1MiB";

/// Size a Clos fabric: switches, cables and bisection, and its limits under congestion
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
#[command(mut_args(Format::without_checks))]
pub(super) struct Args {
    /// NIC ports to join [default: the cluster's, or as many as the tiers hold]
    #[arg(long, value_name = "N", value_parser = count)]
    endpoints: Option<u32>,

    /// Rails that the endpoints are divided into, each with whole leaves [default: 1]
    #[arg(long, value_name = "N", value_parser = small_count)]
    rails: Option<u32>,

    /// A switch from the catalog
    #[arg(long, value_name = "NAME")]
    switch: Option<String>,

    /// Ports of a switch [default: 64, or more where three tiers need them]
    #[arg(long, value_name = "N")]
    ports: Option<String>,

    /// Ports of every switch that are kept for other uses
    #[arg(long, value_name = "N")]
    reserved_ports: Option<String>,

    /// The rate of a port [default: the NIC's, the switch's, or 400Gb/s]
    #[arg(long, value_name = "RATE")]
    port_rate: Option<String>,

    /// 1, 2 or 3 [default: the fewest that hold the endpoints]
    #[arg(long, value_name = "N")]
    tiers: Option<String>,

    /// Downlinks per uplink: 3 or 3:1 at the leaves, or 3:1/2:1 at the leaves and the pods
    #[arg(long, value_name = "RATIO")]
    oversubscription: Option<String>,

    /// Also give the cut around a partition of this many GPUs
    #[arg(long, value_name = "GPUS", value_parser = count)]
    partition: Option<u32>,

    #[command(flatten)]
    congestion: CongestionArgs,

    #[command(flatten)]
    cluster: ClusterArgs,

    #[command(flatten)]
    output: OutputArgs,
}

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Congestion")]
#[command(group = clap::ArgGroup::new("queue").multiple(true))]
struct CongestionArgs {
    /// Flows that ECMP hashes onto one leaf's uplinks
    #[arg(long, value_name = "N", value_parser = count)]
    flows: Option<u32>,

    /// The size of one request, to count those that fill a link
    #[arg(long, value_name = "SIZE", requires = "round_trip")]
    request_size: Option<Bytes>,

    /// A request's round trip
    #[arg(long, value_name = "TIME", requires = "request_size")]
    round_trip: Option<Time>,

    /// A limit on requests in flight, to get the rate that it allows
    #[arg(long, value_name = "N", value_parser = count, requires = "request_size")]
    in_flight: Option<u32>,

    /// Senders into one port
    #[arg(long, value_name = "SENDERS", value_parser = count, group = "queue")]
    incast: Option<u32>,

    /// How long each of several jobs sends at one link's full rate
    #[arg(long, value_name = "TIME", group = "queue")]
    burst: Option<Time>,

    /// Jobs that burst
    #[arg(long, value_name = "N", value_parser = count, default_value = "2", requires = "burst")]
    jobs: u32,

    /// The time from one job's burst to the next one's
    #[arg(long, value_name = "TIME", default_value = "0", requires = "burst")]
    stagger: Time,

    /// The port's buffer, for --incast and --burst
    #[arg(long, value_name = "SIZE", requires = "queue")]
    buffer: Option<Bytes>,

    /// The wire's delay one way, to time a small remote read over each type of link
    #[arg(long, value_name = "TIME")]
    wire_delay: Option<Time>,
}

pub(super) fn run(args: Args) -> Result<Outcome> {
    let mut spec = args.cluster.spec()?;
    for (key, value) in [
        (Key::Switch, &args.switch),
        (Key::SwitchPorts, &args.ports),
        (Key::ReservedPorts, &args.reserved_ports),
        (Key::NicRate, &args.port_rate),
        (Key::Tiers, &args.tiers),
        (Key::Oversubscription, &args.oversubscription),
    ] {
        if let Some(value) = value {
            spec.apply(&spec.setting(key, value)?);
        }
    }
    let asked = args.congestion;
    let questions = Questions {
        flows: asked.flows,
        request_size: asked.request_size,
        round_trip: asked.round_trip,
        in_flight: asked.in_flight,
        incast: asked.incast,
        burst: asked.burst,
        jobs: asked.jobs,
        stagger: asked.stagger,
        buffer: asked.buffer,
        wire_delay: asked.wire_delay,
    };
    let Args { endpoints, rails, partition, .. } = args;
    let plan = fabric::plan(&spec, &Request { endpoints, rails, partition, questions })?;
    let (rows, document) = (std::slice::from_ref(&plan.design), || views::fabric::document(&plan));
    args.output.emit(&plan, rows, &plan.warnings, document, &args.cluster.inputs())?;
    Ok(Outcome::Fine)
}
