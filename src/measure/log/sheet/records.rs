//! Settles how a sheet's numbers are written, and groups its rows into jobs.

use std::collections::HashMap;

use super::Sheet;
use super::cells::Delimiter;
use super::columns::{Role, placements, with_role};
use super::number::{self, Sign};
use crate::collective::folded;
use crate::measure::log::draft::Draft;
use crate::measure::log::{Benchmark, DecimalMark, NoticeKind, ReadOptions, SizeUnit, TimeUnit};
use crate::measure::log::{checksum, limits};
use crate::{Error, Result};

/// The columns that tell one job's rows from another's.
const KEYS: [Role; 6] =
    [Role::Collective, Role::Ranks, Role::Gpus, Role::GpusPerRank, Role::Nodes, Role::Label];
const MEASURES: [Role; 4] = [Role::Time, Role::Algbw, Role::Busbw, Role::Wrong];

/// A sheet, with the choices that hold for all its rows.
pub(super) struct Reading<'a> {
    pub sheet: &'a Sheet,
    pub options: &'a ReadOptions,
    pub mark: DecimalMark,
    /// For each of [`MEASURES`], its column in each placement.
    pub measures: Vec<[Option<usize>; 2]>,
    pub binary_sizes: bool,
    /// Every time has a unit, in its cell or its title, and so is read as microseconds.
    pub times_have_units: bool,
}

impl Sheet {
    /// One draft for each job, each with what `base` knows from the lines above the table.
    pub(in crate::measure::log) fn into_drafts(
        mut self,
        mut base: Draft,
        options: &ReadOptions,
    ) -> Result<Vec<Draft>> {
        base.line = self.line;
        base.mentioned.extend(&self.mentioned);
        self.fill_down();
        match Reading::new(&self, options) {
            Ok(reading) => reading.drafts(base),
            Err(refusal) => Ok(vec![Draft { refusal: Some(refusal), ..base }]),
        }
    }

    pub(super) fn column(&self, role: Role) -> Option<usize> {
        with_role(&self.columns, role).next()
    }

    /// A merged cell is saved in its first row only.
    fn fill_down(&mut self) {
        for column in KEYS.map(|role| self.column(role)).into_iter().flatten() {
            let mut above = String::new();
            for cell in self.rows.iter_mut().filter_map(|(_, cells)| cells.get_mut(column)) {
                if cell.is_empty() { cell.clone_from(&above) } else { above.clone_from(cell) }
            }
        }
    }

    /// The numbers in the columns of `role`: line, column, number and unit.
    fn numbers(&self, role: Role) -> impl Iterator<Item = (usize, usize, &str, &str)> {
        with_role(&self.columns, role).flat_map(move |column| {
            self.rows.iter().filter_map(move |(line, cells)| {
                let (number, unit) = number::split(cells.get(column)?)?;
                Some((*line, column, number, unit))
            })
        })
    }

    pub(super) fn size_unit(
        &self,
        column: usize,
        unit: &str,
        options: &ReadOptions,
    ) -> Option<SizeUnit> {
        if !unit.is_empty() {
            return unit.parse().ok().filter(|_| unit.chars().all(char::is_alphabetic));
        }
        Some(self.columns[column].size_unit().or(options.size_unit).unwrap_or(SizeUnit::Bytes))
    }

    fn decimal_mark(&self, options: &ReadOptions) -> Result<DecimalMark> {
        let (mut points, mut commas, mut doubt) = (0, 0, None);
        for role in [Role::Size, Role::Time, Role::Algbw, Role::Busbw] {
            for (line, column, number, unit) in self.numbers(role) {
                let is_whole = role == Role::Size
                    && self.size_unit(column, unit, options) == Some(SizeUnit::Bytes);
                match number::sign(number, is_whole) {
                    Sign::Shows(DecimalMark::Point) => points += 1,
                    Sign::Shows(DecimalMark::Comma) => commas += 1,
                    Sign::Ambiguous => doubt = doubt.or(Some((line, number))),
                    Sign::Nothing => {}
                }
            }
        }
        // Where commas part the cells, a point is a decimal point.
        let is_english = self.delimiter == Delimiter::Mark(b',') && commas == 0;
        match doubt {
            Some((line, number))
                if (points > 0) == (commas > 0) && !(is_english && number.contains('.')) =>
            {
                Err(Error::new(
                    format!("`{number}` is ambiguous: its mark may be of decimals or of thousands"),
                    "pass --decimal-mark point or --decimal-mark comma",
                )
                .at_line(line))
            }
            _ => Ok(if commas > points { DecimalMark::Comma } else { DecimalMark::Point }),
        }
    }
}

impl<'a> Reading<'a> {
    fn new(sheet: &'a Sheet, options: &'a ReadOptions) -> Result<Self> {
        let mut reading = Self {
            sheet,
            options,
            mark: options.decimal_mark.map_or_else(|| sheet.decimal_mark(options), Ok)?,
            measures: MEASURES
                .iter()
                .map(|&role| placements(&sheet.columns, role))
                .collect::<Result<_>>()?,
            binary_sizes: options.binary_sizes,
            times_have_units: sheet.numbers(Role::Time).any(|(_, column, _, unit)| {
                unit.parse::<TimeUnit>().is_ok() || sheet.columns[column].time_unit().is_some()
            }),
        };
        if !options.binary_sizes && reading.has_decimal_sizes() {
            let as_decimal = reading.exact_rows();
            reading.binary_sizes = true;
            reading.binary_sizes = reading.exact_rows() > as_decimal;
        }
        Ok(reading)
    }

    fn has_decimal_sizes(&self) -> bool {
        let column = self.sheet.column(Role::Size);
        let mut sizes = self.sheet.numbers(Role::Size).filter(|size| Some(size.1) == column);
        sizes.any(|(_, column, _, unit)| {
            self.sheet.size_unit(column, unit, self.options).is_some_and(SizeUnit::is_decimal)
        })
    }

    /// The rows whose algbw bears their size out.
    fn exact_rows(&self) -> usize {
        let records =
            self.sheet.rows.iter().filter_map(|(line, cells)| self.record(*line, cells).ok());
        records.filter(|it| checksum::algbw_is_exact(it.size, &it.first) == Some(true)).count()
    }

    pub(super) fn cell<'c>(&self, cells: &'c [String], role: Role) -> Option<&'c str> {
        cells.get(self.sheet.column(role)?).map(String::as_str).filter(|cell| !cell.is_empty())
    }

    pub(super) fn whole(&self, cells: &[String], role: Role) -> Option<u64> {
        let figure = number::parse(number::split(self.cell(cells, role)?)?.0, self.mark)?;
        (figure.value.fract() == 0.0).then_some(figure.value as u64)
    }

    fn drafts(&self, mut base: Draft) -> Result<Vec<Draft>> {
        base.time_unit = self.times_have_units.then_some(TimeUnit::Micros);
        self.note_sizes(&mut base);
        self.note_rates(&mut base);
        let mut places = HashMap::new();
        let mut drafts: Vec<Draft> = Vec::new();
        // By job, labels and size: an out-of-place record that its in-place twin may follow.
        let mut unpaired = HashMap::new();
        for (line, cells) in &self.sheet.rows {
            let key = KEYS.map(|role| self.cell(cells, role).map(folded));
            let is_whole_row = cells.len() >= self.sheet.columns.len();
            let record = self.record(*line, cells);
            let place = match drafts.len().checked_sub(1) {
                Some(last) if record.is_err() && !(is_whole_row && places.contains_key(&key)) => {
                    last
                }
                _ => *places.entry(key).or_insert(drafts.len()),
            };
            if place == drafts.len() {
                drafts.push(self.job(cells, &base));
                limits::RUNS.check(drafts.len())?;
            }
            let draft = &mut drafts[place];
            let record = match record {
                Ok(record) => record,
                Err(why) => {
                    draft.notices.skip(NoticeKind::SkippedRow, *line, why);
                    continue;
                }
            };
            let twin = (place, record.labels, record.size);
            if !self.is_in_place(cells) {
                unpaired.insert(twin, draft.records.len());
            } else if let Some(index) = unpaired.remove(&twin) {
                draft.records[index].in_place = Some(record.first);
                continue;
            }
            draft.records.push(record);
        }
        Ok(drafts)
    }

    fn note_sizes(&self, draft: &mut Draft) {
        if !self.binary_sizes && self.has_decimal_sizes() && self.exact_rows() == 0 {
            let message = "KB, MB and GB are read as powers of 1000";
            draft.notices.add(NoticeKind::DecimalSizes, self.sheet.line, message);
        }
        let rounded = self.sheet.numbers(Role::Size).find(|(_, _, number, _)| {
            number::parse(number, self.mark).is_some_and(|size| size.rounding > 1.0)
        });
        if let Some((line, _, number, _)) = rounded {
            let message = format!("the size {number} may have lost digits in a spreadsheet");
            draft.notices.add(NoticeKind::Imprecise, line, message);
        }
    }

    /// Where there are times, they check the rates instead.
    fn note_rates(&self, draft: &mut Draft) {
        let doubtful = self.sheet.columns.iter().find_map(|column| column.doubtful_rate_unit());
        if let Some(unit) = doubtful.filter(|_| self.sheet.column(Role::Time).is_none()) {
            let message = format!("`{unit}` is read as bytes a second, not bits");
            draft.notices.add(NoticeKind::RateUnit, self.sheet.line, message);
        }
    }

    fn is_in_place(&self, cells: &[String]) -> bool {
        let cell = self.cell(cells, Role::InPlace).map(folded);
        self.whole(cells, Role::InPlace) == Some(1)
            || cell.is_some_and(|cell| ["true", "yes", "in", "inplace"].contains(&cell.as_str()))
    }

    fn job(&self, cells: &[String], base: &Draft) -> Draft {
        let count =
            |role| self.whole(cells, role).map(|count| count.try_into().unwrap_or(u32::MAX));
        let per_rank = count(Role::GpusPerRank);
        let ranks = count(Role::Ranks).map(|ranks| ranks.saturating_mul(per_rank.unwrap_or(1)));
        let name = self.cell(cells, Role::Collective);
        let mut draft = base.clone();
        draft.named =
            name.and_then(|it| Benchmark::of_program(it).or(it.parse().ok())).or(base.named);
        draft.ranks = ranks.or(count(Role::Gpus));
        draft.nodes = count(Role::Nodes);
        // A report of rccl-tests built without MPI is of one process.
        let is_report = self.sheet.columns.iter().any(|column| folded(&column.title) == "numcycle");
        let alone = count(Role::Gpus).filter(|_| is_report && ranks.is_none());
        draft.settings.gpus_per_thread = per_rank.or(alone).or(base.settings.gpus_per_thread);
        draft
    }
}
