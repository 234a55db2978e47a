//! Making the given runs ready for a fit, and keeping some rows out of it.

use super::agreement::keep_consistent;
use super::{Inputs, Warning};
use crate::measure::Measurement;
use crate::{Bytes, Error, Model, Result, Time};

/// A run needs this many sizes to spare half of them.
const LEAST_SIZES_TO_HOLD_OUT: usize = 8;

/// The runs that are fit to be fitted, and what was set aside on the way.
pub(super) fn prepare(
    Inputs { mut runs, mut warnings, .. }: Inputs,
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
    warnings.extend(drop_copies(&mut runs));
    warnings.extend(keep_consistent(&mut runs));
    Ok((runs, warnings))
}

/// The runs with only those forced choices that `model` can honour.
pub(super) fn as_modelled(
    measured: &[Measurement],
    model: &Model,
) -> (Vec<Measurement>, Option<Warning>) {
    let (mut runs, mut ignored) = (measured.to_vec(), Vec::new());
    for run in &mut runs {
        let honoured = model.honoured(&run.cluster, run.collective, run.forced);
        if std::mem::replace(&mut run.forced, honoured) != honoured {
            ignored.push(run.name.clone());
        }
    }
    (runs, (!ignored.is_empty()).then_some(Warning::ForcedIgnored { runs: ignored }))
}

/// A run that is given twice, as in a calibration and beside it, would confirm its own spikes.
/// One that goes by another name is only doubted.
fn drop_copies(runs: &mut Vec<Measurement>) -> Vec<Warning> {
    let mut warnings = Vec::new();
    for run in std::mem::take(runs) {
        let mut twins = runs.iter().filter(|kept| kept.rows == run.rows && kept.has_shape_of(&run));
        if twins.clone().any(|twin| twin.short_name() == run.short_name()) {
            warnings.push(Warning::LeftOut { run: run.name, reason: "it is given twice.".into() });
            continue;
        }
        warnings.extend(
            twins.next().map(|it| Warning::Twins([&it.name, &run.name].map(String::clone))),
        );
        runs.push(run);
    }
    warnings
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
        // Runs of one shape must hold out the same sizes, or each would give the other's away.
        let alike = runs.iter().filter(|other| other.has_shape_of(run));
        let mut sizes: Vec<Bytes> = alike.flat_map(|it| &it.rows).map(|row| row.size).collect();
        sizes.sort_unstable();
        sizes.dedup();
        let is_long = sizes.len() >= LEAST_SIZES_TO_HOLD_OUT;
        let is_kept = |size| !is_long || sizes.binary_search(&size).is_ok_and(|at| at % 2 == 0);
        let (seen, unseen) = run.rows.iter().partition(|row| is_kept(row.size));
        (Measurement { rows: seen, ..run.clone() }, Measurement { rows: unseen, ..run.clone() })
    };
    let (mut seen, unseen): (Vec<_>, Vec<_>) = runs.iter().map(split).unzip();
    seen.retain(|run| !run.rows.is_empty());
    unseen.iter().any(|run| !run.rows.is_empty()).then_some((seen, unseen))
}
