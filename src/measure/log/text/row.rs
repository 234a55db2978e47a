//! Rows of nccl-tests' table, in every layout, and in pieces where other output broke into them.

use super::splice;
use crate::Time;
use crate::measure::log::Iterations;
use crate::measure::log::benchmark::{REDOPS, data_type, redop};
use crate::measure::log::devices::Devices;
use crate::measure::log::draft::{Check, Figure, Half, Labels, Record};

/// A lead, two halves, and the breaks of a narrow terminal.
const MOST_PIECES: usize = 8;
const CELLS_IN_A_HALF: usize = 4;
/// More cells than any layout has.
const MOST_CELLS: usize = 32;
/// Bandwidths are printed without decimals only from here up.
const WHOLE_BANDWIDTHS: f64 = 1e4;

fn is_separator(c: char) -> bool {
    c.is_ascii_whitespace() || c == '|'
}

fn words(text: &str) -> impl Iterator<Item = &str> + Clone {
    text.split(is_separator).filter(|word| !word.is_empty())
}

/// Whether `word` could be a cell after the type, or a part of one.
pub(super) fn is_cell(word: &str) -> bool {
    let is_number = word.bytes().all(|byte| b"0123456789.e+-N/A*:".contains(&byte));
    (is_number && !word.ends_with(':'))
        || matches!(word, "inf" | "nan" | "-nan")
        || REDOPS.iter().any(|redop| redop.starts_with(word) || redop.ends_with(word))
}

/// Whether `text` is a row or a part of one, with no other output at its end.
pub(super) fn is_only_cells(text: &str) -> bool {
    let mut after_type = words(text).skip_while(|word| data_type(word).is_none());
    if after_type.next().is_some() { after_type.all(is_cell) } else { words(text).all(is_cell) }
}

/// The columns to expect.
#[derive(Debug, Clone, Copy)]
pub(super) struct Layout {
    /// The likelier case. The other is tried too.
    pub has_root: bool,
    pub halves: usize,
    /// Each half ends with `#wrong` or `error`.
    pub checked: bool,
}

/// A row whose size, count and type have been read.
#[derive(Debug)]
pub(super) struct Pending {
    lead: Record,
    /// Words that a launcher put before the size.
    prefix_words: usize,
    /// The cells so far. A piece has a space at either end only if its line had one there.
    pieces: Vec<String>,
    /// What follows the cells, such as rccl-tests' algorithm and protocol.
    tail: String,
    /// A debug message came after the last piece.
    pub interrupted: bool,
}

impl Pending {
    /// Finds `SIZE COUNT TYPE`, whatever stands before it.
    pub(super) fn start(text: &str, line: usize) -> Option<Self> {
        let mut before = ["", ""];
        for (index, word) in words(text).enumerate() {
            let [size, count] = before;
            before = [count, word];
            let Ok(count) = count.parse() else { continue };
            let Some(data_type) = data_type(word) else { continue };
            // A prefix may touch the size.
            let size = size.rsplit([':', ']', '>', ')', '`', '"']).next()?.parse().ok()?;
            let labels = Labels { data_type: Some(data_type), ..Labels::default() };
            let lead = Record { line, size, count: Some(count), labels, ..Record::default() };
            let prefix_words = index - 2;
            let mut row = Self {
                lead,
                prefix_words,
                pieces: Vec::new(),
                tail: String::new(),
                interrupted: false,
            };
            row.push(after(text, word));
            return Some(row);
        }
        None
    }

    pub(super) fn line(&self) -> usize {
        self.lead.line
    }

    pub(super) fn size(&self) -> u64 {
        self.lead.size
    }

    /// Adds `text` if it is more of this row.
    pub(super) fn resume(&mut self, text: &str) -> bool {
        let prefix = words(text).take(self.prefix_words);
        let text = match prefix.clone().last() {
            Some(last) if !prefix.clone().all(is_cell) => after(text, last),
            _ => text,
        };
        let cells = words(text).take_while(|word| is_cell(word)).count();
        let is_all_cells = cells > 0 && cells == words(text).count();
        let is_half =
            cells >= CELLS_IN_A_HALF && words(text).take(cells).any(|it| it.contains('.'));
        // After a message the row goes on with a whole half. Less than that is the message, wrapped.
        let resumes =
            self.pieces.len() < MOST_PIECES && (is_half || (is_all_cells && !self.interrupted));
        if resumes {
            self.interrupted = false;
            self.push(text);
        }
        resumes
    }

    /// Keeps the cells at the start of `text`. Another program's `[…` may touch the last of them.
    fn push(&mut self, text: &str) {
        let text = text.split(['[', '`', '"']).next().unwrap_or(text);
        let other =
            words(text).enumerate().find(|(index, word)| *index >= MOST_CELLS || !is_cell(word));
        let end =
            other.map_or(text.len(), |(_, word)| text.len() - after(text, word).len() - word.len());
        // A debug message that was wrapped before its `NCCL INFO` still touches the last cell.
        let touching = other.filter(|(_, word)| word.matches(':').count() == 2 && !is_cell(word));
        let end =
            end + touching.map_or(0, |(_, word)| splice::cell_length(word, &Devices::default()));
        self.pieces.push(text[..end].into());
        self.tail = words(&text[end..]).take(3).collect::<Vec<_>>().join(" ");
    }

    /// The row, if its cells make whole halves as `layout` has them.
    pub(super) fn complete(&self, layout: Layout) -> Option<Record> {
        // A line break may fall inside a cell or between two, and only one reading has the right shape.
        let readings = 0..1u32 << (self.pieces.len() - 1);
        [layout.has_root, !layout.has_root].into_iter().find_map(|has_root| {
            readings.clone().find_map(|glued| {
                let text = self.joined(glued);
                let cells: Vec<&str> = words(&text).chain(words(&self.tail)).collect();
                self.parse(&cells, Layout { has_root, ..layout })
            })
        })
    }

    /// The pieces, with a space at each break whose bit is not set in `glued`.
    fn joined(&self, glued: u32) -> String {
        let mut text = self.pieces[0].clone();
        for (index, piece) in self.pieces[1..].iter().enumerate() {
            if glued & (1 << index) == 0 {
                text.push(' ');
            }
            text.push_str(piece);
        }
        text
    }

    fn parse(&self, mut cells: &[&str], layout: Layout) -> Option<Record> {
        let Layout { has_root, halves, checked } = layout;
        let mut record = self.lead.clone();
        record.labels.redop = redop(cells.first()?);
        cells = &cells[usize::from(record.labels.redop.is_some())..];
        if has_root {
            record.labels.root = Some(cells.split_off_first()?.parse().ok()?);
        }
        record.first = half(&mut cells, checked)?;
        if halves == 2 {
            let in_place = half(&mut cells, checked)?;
            if in_place.iterations.is_some() != record.first.iterations.is_some() {
                return None;
            }
            record.in_place = Some(in_place);
        }
        if cells.first().is_some_and(|cell| cell.parse::<f64>().is_ok()) {
            return None;
        }
        if let [algorithm, protocol, channels, ..] = cells {
            record.algorithm = algorithm.parse().ok();
            record.protocol = protocol.parse().ok();
            record.channels = channels.parse().ok();
        }
        Some(record)
    }
}

/// What follows `word`, which is a slice of `text`.
fn after<'a>(text: &'a str, word: &str) -> &'a str {
    &text[word.as_ptr().addr() - text.as_ptr().addr() + word.len()..]
}

/// Takes one placement's cells off the front.
fn half(cells: &mut &[&str], checked: bool) -> Option<Half> {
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
