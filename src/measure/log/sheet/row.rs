//! Reads the cells of one row as numbers.

use super::cells::Delimiter;
use super::columns::{Role, rate_unit};
use super::number;
use super::records::Reading;
use crate::measure::log::benchmark::{data_type, redop};
use crate::measure::log::draft::{Check, Figure, Half, Labels, Record};
use crate::measure::log::{SizeUnit, TimeUnit};

pub(super) const ONLY_IN_PLACE: &str = "it has only an in-place time, unlike the other rows";

impl Reading<'_> {
    /// The row, or why it is skipped.
    pub(super) fn record(&self, line: usize, cells: &[String]) -> Result<Record, String> {
        let width = self.sheet.columns.len();
        let is_marked = matches!(self.sheet.delimiter, Delimiter::Mark(_));
        if cells.iter().skip(width).any(|cell| !cell.is_empty())
            || (!is_marked && cells.len() < width)
        {
            return Err(format!("it has {} cells under {width} titles", cells.len()));
        }
        if self.is_cut(line, cells) {
            return Err("it is cut off".into());
        }
        let size = self.size(cells)?;
        let (first, in_place) = match (self.half(cells, 0)?, self.half(cells, 1)?) {
            (Some(first), in_place) => (first, in_place),
            (None, Some(_)) if self.has_out_of_place => return Err(ONLY_IN_PLACE.into()),
            (None, in_place) => (in_place.ok_or("it has no time")?, None),
        };
        let labels = Labels {
            data_type: self.cell(cells, Role::Type).and_then(data_type),
            redop: [Role::Redop, Role::Collective]
                .into_iter()
                .find_map(|it| redop(self.cell(cells, it)?)),
            root: self.cell(cells, Role::Root).and_then(|root| root.parse().ok()),
        };
        // The count tells the collective only together with the labels that nccl-tests prints.
        let has_labels = labels.redop.is_some() && self.sheet.column(Role::Root).is_some();
        Ok(Record {
            line,
            size,
            count: self.whole(cells, Role::Count).filter(|_| has_labels),
            labels,
            first,
            in_place,
            ..Record::default()
        })
    }

    /// The last row lacks cells that matter and that the row above has, so its last number may too.
    fn is_cut(&self, line: usize, cells: &[String]) -> bool {
        let rows = &self.sheet.rows;
        let above = rows.iter().rev().nth(1).map_or(usize::MAX, |(_, above)| above.len());
        let mut missing = self.sheet.columns.iter().take(above).skip(cells.len());
        rows.last().is_some_and(|last| last.0 == line) && missing.any(|it| it.role.is_some())
    }

    fn size(&self, cells: &[String]) -> Result<u64, String> {
        let (column, cell) = self
            .sheet
            .column(Role::Size)
            .zip(self.cell(cells, Role::Size))
            .ok_or("it has no size")?;
        let read = || {
            let (number, unit) = number::split(cell)?;
            Some((
                number::parse(number, self.mark)?.value,
                self.sheet.size_unit(column, unit, self.options)?,
            ))
        };
        match read().ok_or_else(|| format!("`{cell}` is not a size"))? {
            (size, SizeUnit::Bytes) if size.fract() != 0.0 => {
                Err(format!("`{cell}` is not a whole number of bytes, so it needs --size-unit"))
            }
            (size, unit) => Ok((size * unit.bytes(self.binary_sizes)).round() as u64),
        }
    }

    pub(super) fn half(&self, cells: &[String], placement: usize) -> Result<Option<Half>, String> {
        let cell = |measure: usize| {
            let column = self.measures[measure][placement]?;
            Some((&self.sheet.columns[column], cells.get(column)?.as_str()))
        };
        let figure = |text| {
            number::split(text).and_then(|(it, unit)| Some((number::parse(it, self.mark)?, unit)))
        };
        let rate = |measure| {
            let (column, text) = cell(measure)?;
            let (rate, unit) = figure(text)?;
            Some(rate.times(if unit.is_empty() {
                column.rate_unit().unwrap_or(1.0)
            } else {
                rate_unit(unit)?
            }))
        };
        let time = cell(0).filter(|(_, text)| text.contains(|c: char| c.is_ascii_digit()));
        let time = time.map(|(column, text)| {
            let in_micros = |(time, unit): (Figure, &str)| match unit {
                "" if !self.times_have_units => Some(time),
                "" => Some(time.times(column.time_unit().or(self.options.time_unit)?.micros())),
                _ => Some(time.times(unit.parse::<TimeUnit>().ok()?.micros())),
            };
            figure(text)
                .and_then(in_micros)
                .ok_or(format!("`{text}` is not a time with a known unit"))
        });
        let check = cell(3)
            .and_then(|(_, text)| figure(text))
            .map(|(count, _)| Check::Wrong(count.value as u64));
        let half = Half {
            time: time.transpose()?,
            algbw: rate(1),
            busbw: rate(2),
            check: check.unwrap_or_default(),
            iterations: None,
        };
        let has_time_column = self.measures[0] != [None, None];
        let is_measured = if has_time_column { half.time } else { half.algbw.or(half.busbw) };
        Ok(is_measured.map(|_| half))
    }
}
