//! The cells of one placement in a row of nccl-tests' table.

use crate::Time;
use crate::measure::log::Iterations;
use crate::measure::log::draft::{Check, Figure, Half};

/// Bandwidths are printed without decimals only from here up.
const WHOLE_BANDWIDTHS: f64 = 1e4;

/// Takes one placement's cells off the front.
pub(super) fn half(cells: &mut &[&str], checked: bool) -> Option<Half> {
    let time = Some(Figure::parse(cells.split_off_first()?)?);
    let algbw = bandwidth(cells.split_off_first()?)?;
    let busbw = bandwidth(cells.split_off_first()?)?;
    let check = if checked { Check::parse(cells.split_off_first()?)? } else { Check::Skipped };
    let iterations = cells.first_chunk().filter(|_| checked).and_then(iterations);
    if iterations.is_some() {
        *cells = &cells[4..];
    }
    Some(Half { time, algbw, busbw, check, iterations })
}

/// `Some(None)` is what a division by a time of zero printed.
fn bandwidth(cell: &str) -> Option<Option<Figure>> {
    if matches!(cell, "inf" | "nan" | "-nan") {
        return Some(None);
    }
    let figure = Figure::parse(cell)?;
    (cell.contains('.') || figure.value >= WHOLE_BANDWIDTHS).then_some(Some(figure))
}

/// `i_min i_max i_p99 i_cv%`. The next half would have a check in the place of the last.
fn iterations([min, max, p99, cv]: &[&str; 4]) -> Option<Box<Iterations>> {
    let time = |cell| Figure::parse(cell).map(|figure| Time::from_micros(figure.value));
    let cv_percent = Figure::parse(cv).filter(|_| Check::parse(cv).is_none())?.value;
    let (min, max, p99) = (time(min)?, time(max)?, time(p99)?);
    Some(Box::new(Iterations { min, max, p99, cv_percent, samples: Vec::new() }))
}
