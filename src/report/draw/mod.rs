//! Charts as SVG and PNG.

use super::Document;
use super::chart::Chart;
use crate::{Error, Result};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum ImageFormat {
    Svg,
    Png,
}

impl ImageFormat {
    pub(crate) fn draw(self, _: &Document) -> Result<Vec<u8>> {
        Err(Error::new("plots are not built yet", "leave out --plot"))
    }
}

pub(super) fn inline_svg(_: &Chart) -> Result<String> {
    Ok(String::new())
}
