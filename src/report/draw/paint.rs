//! Paints a canvas with plotters.

use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{Pos, VPos};

use super::canvas::{Canvas, Point, Shape};
use super::font::{EMS_PER_LINE, face};
use crate::Result;
use crate::report::export::unwritable;

/// How one of plotters' backends counts.
struct Device {
    /// Its coordinates are whole numbers, so smooth curves need several to a pixel.
    units_per_pixel: f64,
    font_size_per_em: f64,
    /// How far it sets centred text above the centre, in ems.
    text_rise: f64,
}

const SVG: Device = Device { units_per_pixel: 8.0, font_size_per_em: 1.24, text_rise: 0.08 };
const PNG: Device =
    Device { units_per_pixel: 2.0, font_size_per_em: EMS_PER_LINE, text_rise: 0.26 };

pub(super) fn svg(canvas: &Canvas) -> Result<String> {
    let mut svg = String::new();
    let (width, height) = SVG.size(canvas);
    SVG.paint(canvas, SVGBackend::with_string(&mut svg, (width, height)).into_drawing_area())?;
    let in_units = format!(r#"width="{width}" height="{height}""#);
    let (width, height) = (canvas.width.round(), canvas.height.round());
    let in_pixels = format!(r#"width="{width}" height="{height}" stroke-linejoin="round""#);
    Ok(svg.replacen(&in_units, &in_pixels, 1))
}

pub(super) fn png(canvas: &Canvas) -> Result<Vec<u8>> {
    const CHANNELS: usize = 3;
    let (width, height) = PNG.size(canvas);
    let mut pixels = vec![0; width as usize * height as usize * CHANNELS];
    PNG.paint(
        canvas,
        BitMapBackend::with_buffer(&mut pixels, (width, height)).into_drawing_area(),
    )?;
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, width, height);
    encoder.set_color(png::ColorType::Rgb);
    let mut writer = encoder.write_header().map_err(unwritable)?;
    writer.write_image_data(&pixels).map_err(unwritable)?;
    writer.finish().map_err(unwritable)?;
    Ok(file)
}

impl Device {
    fn units(&self, pixels: f64) -> i32 {
        (pixels * self.units_per_pixel).round() as i32
    }

    fn size(&self, canvas: &Canvas) -> (u32, u32) {
        (self.units(canvas.width).unsigned_abs(), self.units(canvas.height).unsigned_abs())
    }

    fn paint(&self, canvas: &Canvas, area: DrawingArea<impl DrawingBackend, Shift>) -> Result<()> {
        area.fill(&WHITE).map_err(unwritable)?;
        canvas.shapes.iter().try_for_each(|(origin, shape)| self.shape(&area, *origin, shape))?;
        area.present().map_err(unwritable)
    }

    fn shape(
        &self,
        area: &DrawingArea<impl DrawingBackend, Shift>,
        origin: Point,
        shape: &Shape,
    ) -> Result<()> {
        let at = |(x, y): Point| (self.units(origin.0 + x), self.units(origin.1 + y));
        let path = |points: &[Point]| {
            let mut path: Vec<_> = points.iter().copied().map(at).collect();
            path.dedup();
            path
        };
        let here = at((0.0, 0.0));
        match shape {
            Shape::Rectangle(size, fill) => {
                area.draw(&Rectangle::new([here, at(*size)], fill.filled()))
            }
            Shape::Polygon(points, fill) => area.draw(&Polygon::new(path(points), fill.filled())),
            Shape::Line(points, ink, width) => {
                let stroke = ink.stroke_width(self.units(*width).unsigned_abs());
                area.draw(&PathElement::new(path(points), stroke))
            }
            Shape::Dot(radius, fill) => {
                area.draw(&Circle::new(here, self.units(*radius), fill.filled()))
            }
            Shape::Text(text, font, align, ink) => {
                let face = face(font.0 * self.font_size_per_em * self.units_per_pixel);
                let style = face.color(ink).pos(Pos::new(*align, VPos::Center));
                area.draw_text(text, &style, at((0.0, font.0 * self.text_rise)))
            }
        }
        .map_err(unwritable)
    }
}
