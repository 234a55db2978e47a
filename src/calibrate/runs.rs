//! Making the given runs ready for a fit, and keeping some rows out of it.

use super::agreement::keep_consistent;
use super::fitter::Fitter;
use super::{Inputs, Warning};
use crate::measure::Measurement;
use crate::{Bytes, Error, Forced, Model, Result, Time};

/// A run needs this many sizes to spare half of them.
const LEAST_SIZES_TO_HOLD_OUT: usize = 8;

/// The runs as a [`Fitter`] takes them, and what was changed or set aside on the way.
pub(super) fn prepare(
    Inputs { mut runs, mut warnings, .. }: Inputs,
    forced: Forced,
    start: &Model,
    fitter: &dyn Fitter,
) -> Result<(Vec<Measurement>, Vec<Warning>)> {
    for run in &mut runs {
        run.rows.retain(|row| row.size.get() > 0 && row.time > Time::ZERO);
    }
    let is_idle = |run: &mut Measurement| run.rows.is_empty() || run.cluster.layout().ranks < 2;
    let left_out = |run: Measurement| Warning::LeftOut {
        run: run.name,
        reason: "it sends nothing between GPUs.".into(),
    };
    warnings.extend(runs.extract_if(.., is_idle).map(left_out));
    refuse_mixed_hardware(&runs)?;
    warnings.extend(keep_consistent(&mut runs));
    let mut ignored = Vec::new();
    for run in &mut runs {
        let shown = overlaid(run.forced, forced);
        run.forced = overlaid(fitter.honoured(run), forced);
        if run.forced != shown {
            ignored.push(run.name.clone());
        }
        start
            .predictor(&run.cluster, run.collective, run.forced)
            .map_err(|it| it.about(&run.name))?;
    }
    warnings.extend((!ignored.is_empty()).then_some(Warning::ForcedIgnored { runs: ignored }));
    Ok((runs, warnings))
}

fn overlaid(below: Forced, above: Forced) -> Forced {
    Forced {
        algorithm: above.algorithm.or(below.algorithm),
        protocol: above.protocol.or(below.protocol),
        channels: above.channels.or(below.channels),
    }
}

fn refuse_mixed_hardware(runs: &[Measurement]) -> Result<()> {
    if runs.is_empty() {
        return Err(Error::new(
            "no run is left to fit",
            "give a run of a modelled collective, on two GPUs or more, whose hardware is known",
        ));
    }
    let gpu = |run: &Measurement| {
        let node = &run.cluster.node;
        Some(format!("{} on {}", node.gpu.name, node.interconnect.wiring))
    };
    let network = |run: &Measurement| Some(run.cluster.crossed_network()?.0.transport.to_string());
    for describe in [gpu, network] {
        let mut kinds = runs.iter().filter_map(|run| Some((&run.name, describe(run)?)));
        let Some((first, kind)) = kinds.next() else { continue };
        if let Some((other, other_kind)) = kinds.find(|other| other.1 != kind) {
            return Err(Error::new(
                format!("{first} ran with {kind} and {other} with {other_kind}"),
                "calibrate each kind of hardware on its own runs",
            ));
        }
    }
    Ok(())
}

/// The runs without every other size of each long sweep, and the rows that this leaves out.
pub(super) fn hold_out(runs: &[Measurement]) -> Option<(Vec<Measurement>, Vec<Measurement>)> {
    let split = |run: &Measurement| {
        let mut sizes: Vec<Bytes> = run.rows.iter().map(|row| row.size).collect();
        sizes.sort_unstable();
        sizes.dedup();
        let is_long = sizes.len() >= LEAST_SIZES_TO_HOLD_OUT;
        let is_kept = |size| !is_long || sizes.binary_search(&size).is_ok_and(|at| at % 2 == 0);
        let (seen, unseen) = run.rows.iter().partition(|row| is_kept(row.size));
        (Measurement { rows: seen, ..run.clone() }, Measurement { rows: unseen, ..run.clone() })
    };
    let (seen, unseen): (Vec<_>, Vec<_>) = runs.iter().map(split).unzip();
    unseen.iter().any(|run| !run.rows.is_empty()).then_some((seen, unseen))
}
