//! One flat table of unrounded values, under the JSON's key names.

use std::borrow::Cow;

use serde::Serialize;

use super::flatten::{FlatRow, Kind};
use super::{Exporter, Report, unwritable};
use crate::Result;
use crate::report::printable;

pub(super) struct Csv;

impl Exporter for Csv {
    fn export(report: &Report<impl Serialize, impl Serialize>) -> Result<String> {
        let columns = Columns::of(report.rows)?;
        let table = [columns.header()?, columns.records(report.rows)?].concat();
        String::from_utf8(table).map_err(unwritable)
    }
}

/// The keys that a table has columns for.
pub(super) struct Columns(Vec<String>);

impl Columns {
    /// Every key that holds a plain value in some row and a nested one in none.
    pub(super) fn of(rows: &[impl Serialize]) -> Result<Self> {
        let (mut plain, mut nested) = (Vec::<String>::new(), Vec::new());
        let mut flat = FlatRow::default();
        for row in rows {
            flat.read(row).map_err(unwritable)?;
            for cell in flat.cells() {
                let keys = if cell.kind == Kind::Nested { &mut nested } else { &mut plain };
                if !keys.iter().any(|key| key == cell.key) {
                    keys.push(cell.key.to_owned());
                }
            }
        }
        plain.retain(|key| !nested.contains(key));
        Ok(Self(plain))
    }

    pub(super) fn header(&self) -> Result<Vec<u8>> {
        let mut writer = csv::Writer::from_writer(Vec::new());
        if !self.0.is_empty() {
            writer
                .write_record(self.0.iter().map(|key| inert(key).into_owned()))
                .map_err(unwritable)?;
        }
        writer.into_inner().map_err(unwritable)
    }

    pub(super) fn records(&self, rows: &[impl Serialize]) -> Result<Vec<u8>> {
        let mut writer = csv::Writer::from_writer(Vec::new());
        let mut flat = FlatRow::default();
        let mut record = vec![String::new(); self.0.len()];
        for row in rows {
            flat.read(row).map_err(unwritable)?;
            self.fill(&mut record, &flat)?;
            writer.write_record(&record).map_err(unwritable)?;
        }
        writer.into_inner().map_err(unwritable)
    }

    fn fill(&self, record: &mut [String], row: &FlatRow) -> Result<()> {
        record.iter_mut().for_each(String::clear);
        let mut next = 0;
        for cell in row.cells().filter(|cell| cell.kind != Kind::Nested) {
            // Rows nearly always list their keys in the header's order.
            let mut candidates = (next..self.0.len()).chain(0..next);
            match candidates.find(|&column| self.0[column] == cell.key) {
                Some(column) => {
                    let is_text = cell.kind == Kind::Text;
                    let value = if is_text { inert(cell.value) } else { cell.value.into() };
                    record[column].replace_range(.., &value);
                    next = column + 1;
                }
                None if cell.value.is_empty() => {}
                None => return Err(unwritable(format!("there is no column for `{}`", cell.key))),
            }
        }
        Ok(())
    }
}

/// Text that a spreadsheet will not run as a formula.
fn inert(text: &str) -> Cow<'_, str> {
    let text = printable(text);
    if text.trim_start().starts_with(['=', '+', '-', '@']) {
        format!("'{text}").into()
    } else {
        text
    }
}
