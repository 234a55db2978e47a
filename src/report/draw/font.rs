//! The embedded font, and fitting text to a width.

use std::sync::Once;

use plotters::style::{FontDesc, FontFamily, FontStyle, register_font};

use crate::report::printable;

/// An SVG names the font and does not hold it. The fallbacks are no wider.
const FAMILY: &str = "DejaVu Sans, Verdana, sans-serif";
/// The rasteriser sizes a font by its line, which in DejaVu Sans is this many ems.
pub(super) const EMS_PER_LINE: f64 = 1.164;
const LONGEST_TEXT: usize = 400;

/// A font size in pixels per em.
#[derive(Debug, Clone, Copy)]
pub(super) struct Font(pub(super) f64);

impl Font {
    pub(super) const TITLE: Self = Self(15.0);
    pub(super) const BODY: Self = Self(12.0);
    pub(super) const SMALL: Self = Self(11.0);

    pub(super) fn line_height(self) -> f64 {
        (self.0 * 1.4).round()
    }

    pub(super) fn width(self, text: &str) -> f64 {
        // Widths come in whole pixels, so they are measured large.
        const ZOOM: f64 = 16.0;
        let size = face(self.0 * EMS_PER_LINE * ZOOM).box_size(&printable(text));
        size.map_or(0.0, |(width, _)| f64::from(width) / ZOOM)
    }

    pub(super) fn widest(self, texts: impl IntoIterator<Item = impl AsRef<str>>) -> f64 {
        texts.into_iter().map(|text| self.width(text.as_ref())).fold(0.0, f64::max)
    }

    /// `text`, with its middle cut out if it is too wide. Names mostly differ at their ends.
    pub(super) fn fit(self, text: &str, width: f64) -> String {
        let characters: Vec<char> = printable(text).chars().collect();
        if characters.len() <= LONGEST_TEXT && self.width(text) <= width {
            return characters.into_iter().collect();
        }
        let cut = |kept: usize| -> String {
            let (head, tail) = (&characters[..kept], &characters[characters.len() - kept..]);
            head.iter().chain(&['…']).chain(tail).collect()
        };
        let cuts = (0..=characters.len().min(LONGEST_TEXT) / 2).map(cut);
        cuts.take_while(|text| self.width(text) <= width).last().unwrap_or_default()
    }

    /// At most `most` lines of at most `width`.
    pub(super) fn wrap(self, text: &str, width: f64, most: usize) -> Vec<String> {
        let mut lines: Vec<String> = Vec::new();
        for word in text.split_whitespace() {
            let is_last = lines.len() >= most;
            match lines.last_mut() {
                Some(line) if is_last || self.width(&format!("{line} {word}")) <= width => {
                    line.extend([" ", word]);
                }
                _ => lines.push(word.to_owned()),
            }
        }
        lines.iter().map(|line| self.fit(line, width)).collect()
    }
}

/// The font at one of plotters' sizes. It is loaded on first use.
pub(super) fn face(size: f64) -> FontDesc<'static> {
    static LOAD: Once = Once::new();
    // A font that did not load is reported when text is painted.
    LOAD.call_once(|| drop(register_font(FAMILY, FontStyle::Normal, dejavu::sans::regular())));
    FontDesc::new(FontFamily::Name(FAMILY), size, FontStyle::Normal)
}
