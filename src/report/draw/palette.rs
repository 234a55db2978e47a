//! Colours that stay distinct for colour-blind readers.

use plotters::style::RGBColor;

pub(super) const INK: RGBColor = RGBColor(0x1f, 0x29, 0x33);
pub(super) const MUTED: RGBColor = RGBColor(0x56, 0x61, 0x6d);
pub(super) const RULE: RGBColor = RGBColor(0xa9, 0xb2, 0xbc);
pub(super) const GRID: RGBColor = RGBColor(0xe1, 0xe5, 0xea);
pub(super) const SHADE: RGBColor = RGBColor(0xf2, 0xf4, 0xf7);
pub(super) const WARM_SHADE: RGBColor = RGBColor(0xfd, 0xf8, 0xec);
pub(super) const PAPER: RGBColor = RGBColor(0xff, 0xff, 0xff);

/// Okabe and Ito's palette, without the yellow that is lost on white.
const SERIES: [RGBColor; 7] = [
    RGBColor(0x00, 0x72, 0xb2),
    RGBColor(0xd5, 0x5e, 0x00),
    RGBColor(0x00, 0x9e, 0x73),
    RGBColor(0xe6, 0x9f, 0x00),
    RGBColor(0xcc, 0x79, 0xa7),
    RGBColor(0x56, 0xb4, 0xe9),
    RGBColor(0x33, 0x33, 0x33),
];

/// Five samples of van der Walt and Smith's viridis, light to dark.
const RAMP: [RGBColor; 5] = [
    RGBColor(0xfd, 0xe7, 0x25),
    RGBColor(0x5e, 0xc9, 0x62),
    RGBColor(0x21, 0x91, 0x8c),
    RGBColor(0x3b, 0x52, 0x8b),
    RGBColor(0x44, 0x01, 0x54),
];

/// How one series looks. When the colours run out, the dashes and markers change.
#[derive(Debug, Clone, Copy)]
pub(super) struct Look {
    pub(super) colour: RGBColor,
    pub(super) round: Round,
}

/// Which pass through the colours a series is in.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Round {
    First,
    Second,
    Third,
}

impl Look {
    /// Series past this many are all grey.
    pub(super) const DISTINCT: usize = 3 * SERIES.len();

    pub(super) fn nth(index: usize) -> Self {
        match [Round::First, Round::Second, Round::Third].get(index / SERIES.len()) {
            Some(&round) => Self { colour: SERIES[index % SERIES.len()], round },
            None => Self { colour: RULE, round: Round::First },
        }
    }

    /// The colour of a bar, which has no dashes and so gets paler instead.
    pub(super) fn fill(self) -> RGBColor {
        let paleness = match self.round {
            Round::First => 0.0,
            Round::Second => 0.45,
            Round::Third => 0.75,
        };
        blend(self.colour, PAPER, paleness)
    }
}

/// The heat map's colour at `share` of its scale.
pub(super) fn ramp(share: f64) -> RGBColor {
    let position = share.clamp(0.0, 1.0) * (RAMP.len() - 1) as f64;
    let below = (position as usize).min(RAMP.len() - 2);
    blend(RAMP[below], RAMP[below + 1], position - below as f64)
}

pub(super) fn blend(from: RGBColor, to: RGBColor, share: f64) -> RGBColor {
    let mix = |from: u8, to: u8| (f64::from(from) * (1.0 - share) + f64::from(to) * share) as u8;
    RGBColor(mix(from.0, to.0), mix(from.1, to.1), mix(from.2, to.2))
}
