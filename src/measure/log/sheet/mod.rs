//! Tables that are read by their titles: CSV, TSV, Markdown, and the reports of rccl-tests.

mod cells;
mod columns;
mod number;
mod records;

use std::collections::BTreeSet;

use cells::{Delimiter, MARKS};
use columns::{Column, Role, with_role};
use serde_json::{Map, Value};

use super::limits::clipped;
use super::{Benchmark, ReadOptions};

/// Titles are shorter than this, so longer lines are not searched for them.
const LONGEST_TITLE_LINE: usize = 4096;

#[derive(Debug)]
pub(super) struct Sheet {
    line: usize,
    delimiter: Delimiter,
    columns: Vec<Column>,
    /// Each with its line.
    rows: Vec<(usize, Vec<String>)>,
    /// The collectives that the lines above the titles name.
    mentioned: BTreeSet<Benchmark>,
}

impl Sheet {
    fn titled(
        titles: &[String],
        delimiter: Delimiter,
        line: usize,
        options: &ReadOptions,
    ) -> Option<Self> {
        let columns: Vec<Column> = titles.iter().map(|title| Column::new(title, options)).collect();
        let has = |role| with_role(&columns, role).next().is_some();
        let known = columns.iter().filter(|column| column.role.is_some()).count();
        // A sentence may mention a size and a time too.
        let is_prose = match delimiter {
            Delimiter::Mark(_) => false,
            Delimiter::Gap | Delimiter::Space => 3 * known < 2 * columns.len(),
        };
        let is_table =
            has(Role::Size) && [Role::Time, Role::Algbw, Role::Busbw].into_iter().any(has);
        let mentioned = titles.iter().flat_map(|title| collectives_in(title)).collect();
        (is_table && !is_prose).then(|| Self {
            line,
            delimiter,
            columns,
            rows: Vec::new(),
            mentioned,
        })
    }

    fn find(text: &str, line: usize, options: &ReadOptions) -> Option<Self> {
        let marks = MARKS
            .into_iter()
            .filter(|it| matches!(it, Delimiter::Mark(mark) if text.as_bytes().contains(mark)));
        let sheets = marks
            .chain([Delimiter::Space, Delimiter::Gap])
            .filter_map(|delimiter| Self::titled(&delimiter.split(text), delimiter, line, options));
        // The first of the delimiters that find the most titles.
        sheets.min_by_key(|sheet| {
            let is_marked = matches!(sheet.delimiter, Delimiter::Mark(_));
            let unknown = sheet.columns.iter().filter(|column| column.role.is_none()).count();
            (!is_marked, if is_marked { 0 } else { unknown })
        })
    }

    /// A file that begins with two bare numbers is sizes and times.
    fn untitled(text: &str, line: usize) -> Option<Self> {
        let is_pair = |cells: &[String]| {
            cells.len() == 2 && cells.iter().all(|it| number::split(it).is_some())
        };
        let delimiter = MARKS.into_iter().find(|delimiter| is_pair(&delimiter.split(text)))?;
        let titles = ["size".into(), "time".into()];
        Self::titled(&titles, delimiter, line, &ReadOptions::default())
    }

    /// Flat JSON records, whose keys are the titles.
    pub(super) fn from_json(
        records: &[Map<String, Value>],
        line: usize,
        options: &ReadOptions,
    ) -> Option<Self> {
        let titles: Vec<String> =
            records.first()?.keys().take(cells::MOST_COLUMNS).cloned().collect();
        let mut sheet = Self::titled(&titles, Delimiter::Mark(b','), line, options)?;
        let cell = |value: Option<&Value>| match value {
            Some(Value::String(text)) => clipped(text).into(),
            Some(value @ (Value::Number(_) | Value::Bool(_))) => value.to_string(),
            _ => String::new(),
        };
        let row = |record: &Map<_, _>| titles.iter().map(|title| cell(record.get(title))).collect();
        sheet.rows = records.iter().map(|record| (line, row(record))).collect();
        Some(sheet)
    }

    /// Takes a row, or a line of units under the titles. Text without any number is not a row.
    fn push(&mut self, text: &str, line: usize) {
        let is_marked = matches!(self.delimiter, Delimiter::Mark(_));
        let cells = if is_marked { self.delimiter } else { Delimiter::Space }.split(text);
        let is_number = |cell: &String| number::split(cell.trim_start_matches('-')).is_some();
        let is_measured = |(column, cell): (&Column, &String)| {
            matches!(column.role, Some(Role::Size | Role::Time)) && is_number(cell)
        };
        let is_row = match self.delimiter {
            _ if text.trim_start().starts_with('#') => false,
            Delimiter::Mark(_) => self.columns.iter().zip(&cells).any(is_measured),
            _ => {
                2 * cells.iter().filter(|cell| is_number(cell)).count()
                    > self.columns.len().min(cells.len())
            }
        };
        if is_row {
            self.rows.push((line, cells));
        } else if self.rows.is_empty() && is_marked {
            let units = self
                .columns
                .iter_mut()
                .zip(&cells)
                .filter(|(_, cell)| cell.len() < cells::LONGEST_UNIT);
            for (column, unit) in units.filter(|(_, cell)| cell.contains(char::is_alphabetic)) {
                column.title = clipped(&format!("{} {unit}", column.title)).into();
            }
        }
    }
}

/// Looks for sheets among the lines that nccl-tests did not write.
#[derive(Debug, Default)]
pub(super) struct Finder {
    open: Option<Sheet>,
    /// What the last heading named.
    mentioned: BTreeSet<Benchmark>,
    /// The start of a record with a line break inside quotes.
    unfinished: Option<(usize, String)>,
    lines: usize,
}

impl Finder {
    /// Headings further down a file than this are not searched for a collective's name.
    const HEADING_LINES: usize = 1000;

    pub(super) fn is_open(&self) -> bool {
        self.open.is_some()
    }

    pub(super) fn rows(&self) -> usize {
        self.open.as_ref().map_or(0, |sheet| sheet.rows.len())
    }

    /// Whether `text` is for the open sheet, even though it may look like a row of a log.
    pub(super) fn claims(&self, text: &str) -> bool {
        self.open.as_ref().is_some_and(|sheet| match sheet.delimiter {
            Delimiter::Mark(mark) => text.as_bytes().contains(&mark),
            _ => with_role(&sheet.columns, Role::Type).next().is_some(),
        })
    }

    /// Takes a line. Gives the sheet before it, if it begins another.
    pub(super) fn line(&mut self, text: &str, line: usize, options: &ReadOptions) -> Option<Sheet> {
        let has_odd_quotes = memchr::memchr_iter(b'"', text.as_bytes()).count() % 2 == 1;
        match self.unfinished.take() {
            Some((line, start)) if has_odd_quotes => {
                self.record(&format!("{start} {text}"), line, options)
            }
            // The quote was only a stray one.
            Some((first, start)) => {
                self.record(&start, first, options).or(self.record(text, line, options))
            }
            None if has_odd_quotes => {
                self.unfinished = Some((line, text.into()));
                None
            }
            None => self.record(text, line, options),
        }
    }

    fn record(&mut self, text: &str, line: usize, options: &ReadOptions) -> Option<Sheet> {
        self.lines += 1;
        let titled = may_be_titles(text).then(|| Sheet::find(text, line, options)).flatten();
        if let Some(mut sheet) = titled {
            if sheet.mentioned.is_empty() {
                sheet.mentioned = self.mentioned.clone();
            }
            // Titles are repeated on each page of a long table.
            if self.open.as_ref().is_some_and(|open| open.repeats(&sheet)) {
                return None;
            }
            return self.open.replace(sheet).filter(|sheet| !sheet.rows.is_empty());
        }
        if self.lines == 1 {
            self.open = Sheet::untitled(text, line);
        }
        let rows = self.rows();
        if let Some(sheet) = &mut self.open {
            sheet.push(text, line);
        }
        if rows == self.rows() && self.lines < Self::HEADING_LINES {
            self.mentioned = Some(collectives_in(text))
                .filter(|named| !named.is_empty())
                .unwrap_or(std::mem::take(&mut self.mentioned));
        }
        None
    }

    pub(super) fn close(&mut self) -> Option<Sheet> {
        if let (Some((line, text)), Some(sheet)) = (self.unfinished.take(), &mut self.open) {
            sheet.push(&text, line);
        }
        self.open.take().filter(|sheet| !sheet.rows.is_empty())
    }
}

impl Sheet {
    /// Whether `next` only repeats these titles above a table whose rows name their own run.
    fn repeats(&self, next: &Self) -> bool {
        with_role(&self.columns, Role::Collective).next().is_some()
            && self.columns.iter().map(|it| &it.title).eq(next.columns.iter().map(|it| &it.title))
    }
}

fn may_be_titles(text: &str) -> bool {
    const WORDS: &[&str] = &["ize", "IZE", "ytes", "YTES", "essage", "ayload"];
    text.len() < LONGEST_TITLE_LINE && WORDS.iter().any(|word| text.contains(word))
}

/// The collectives that a heading such as "All-Reduce on two nodes" names.
fn collectives_in(text: &str) -> BTreeSet<Benchmark> {
    use Benchmark::{AllGather, AllReduce, AllToAll, Broadcast, ReduceScatter, SendRecv};
    let letters = |text: &str| -> String {
        text.chars().filter(char::is_ascii_alphabetic).map(|c| c.to_ascii_lowercase()).collect()
    };
    let text = letters(clipped(text));
    // The other names are everyday words.
    let named = [AllReduce, AllGather, ReduceScatter, AllToAll, SendRecv, Broadcast].into_iter();
    named.filter(|benchmark| text.contains(&letters(benchmark.name()))).collect()
}

/// Whether a line that could not be read as a row has the many decimals of one.
pub(super) fn looks_like_a_row(text: &str) -> bool {
    const DECIMALS_IN_A_ROW: usize = 4;
    let is_bandwidth = |word: &&str| {
        word.len() > 3 && word.as_bytes()[word.len() - 3] == b'.' && word.parse::<f64>().is_ok()
    };
    text.split(' ').filter(is_bandwidth).count() >= DECIMALS_IN_A_ROW
}
