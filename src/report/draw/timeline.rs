//! Lays out lanes of bars over time.

use super::canvas::{Canvas, GAP, HAIRLINE};
use super::frame::Frame;
use super::palette::Look;
use super::scale::{Scale, is_drawable};
use super::{distinct, legend};
use crate::report::{Axis, Timeline};

const LANE_HEIGHT: f64 = 32.0;
const MOST_LANES: usize = 60;

pub(super) fn draw(canvas: &mut Canvas, chart: &Timeline) -> Option<()> {
    let axis = Axis::time("Time");
    let times = chart.spans.iter().flat_map(|span| [span.start.as_micros(), span.end.as_micros()]);
    let scale = Scale::over(&axis, times)?.with_zero();
    let all_lanes = distinct(chart.spans.iter().map(|span| &span.lane));
    let lanes = &all_lanes[..all_lanes.len().min(MOST_LANES)];
    let kinds = distinct(chart.spans.iter().map(|span| &span.kind));
    let frame = Frame::named_rows(canvas, lanes, LANE_HEIGHT);
    frame.x_axis(canvas, scale, &axis.label);
    for span in &chart.spans {
        let (start, end) = (span.start.as_micros(), span.end.as_micros());
        let Some(lane) = lanes.iter().position(|&lane| lane == span.lane) else { continue };
        if !(is_drawable(&axis, start) && is_drawable(&axis, end) && start < end) {
            continue;
        }
        let kind = kinds.iter().take(Look::DISTINCT).position(|&kind| kind == span.kind);
        let top = frame.top + lane as f64 * LANE_HEIGHT;
        let (left, right) = (frame.x(scale.share(start)), frame.x(scale.share(end)));
        // A sliver of paper parts neighbours, where they are wide enough to spare it.
        let right =
            if right - left > GAP { right - HAIRLINE } else { right.max(left + HAIRLINE / 2.0) };
        let fill = Look::nth(kind.unwrap_or(Look::DISTINCT)).fill();
        canvas.rectangle((left, top + GAP), (right, top + LANE_HEIGHT - GAP), fill);
    }
    legend::blocks(canvas, &kinds);
    if lanes.len() < all_lanes.len() {
        canvas.note(&format!("The first {} of {} lanes are shown.", lanes.len(), all_lanes.len()));
    }
    Some(())
}
