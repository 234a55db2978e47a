//! Reads a text log line by line, in bounded memory.

mod command;
mod debug;
mod half;
mod header;
mod job;
mod joiner;
mod launcher;
mod lines;
mod row;
mod sections;
mod splice;

use std::cell::Cell;

use command::Commands;
use debug::{Level, Message};
use header::Titles;
use job::{Job, Stage};
use joiner::Joiner;
use row::Pending;

use super::draft::Draft;
use super::sheet::{self, Sheet};
use super::{ReadOptions, Status, json, limits};
use crate::Result;

/// Where the stream `is_cut`, its unfinished last line is dropped, since a number may have lost digits.
pub(super) fn read(
    fill: &mut lines::Fill,
    is_cut: &Cell<bool>,
    options: &ReadOptions,
) -> Result<Vec<Draft>> {
    let mut reader = Reader::new(options);
    let mut joiner = Joiner::default();
    let mut sink = |line: &str, number| reader.line(line, number);
    lines::for_each(fill, is_cut, |line, number| joiner.push(line, number, &mut sink))?;
    joiner.flush(&mut sink)?;
    reader.finish()
}

/// Whether a line is a record of a container's log, which is text inside JSON.
pub(super) fn is_container_record(line: &str) -> bool {
    lines::container_text(line).is_some()
}

/// A line that the next one may continue.
#[derive(Debug, Default)]
enum Open {
    #[default]
    Nothing,
    Settings(String),
    Titles,
    /// A device line that a debug message or a wrap broke into.
    Device(String),
}

struct Reader<'a> {
    options: &'a ReadOptions,
    drafts: Vec<Draft>,
    /// The rows and devices in `drafts`.
    rows: usize,
    devices: usize,
    job: Job,
    commands: Commands,
    sheets: sheet::Finder,
    open: Open,
    /// The last line, if it ends in a number, as a row does that was wrapped before its type.
    lead: Option<String>,
}

impl<'a> Reader<'a> {
    fn new(options: &'a ReadOptions) -> Self {
        let (drafts, job, commands, sheets, open, lead) = Default::default();
        Self { options, drafts, rows: 0, devices: 0, job, commands, sheets, open, lead }
    }

    fn line(&mut self, text: &str, number: usize) -> Result<()> {
        if let Some(start) = self.lead.take()
            && Pending::start(text, number).is_none()
            && let whole = format!("{start} {text}")
            && Pending::start(&whole, number).is_some()
        {
            return self.line(&whole, number);
        }
        if let Some(message) = Message::find(text) {
            return self.message(&message, number);
        }
        if text.trim_ascii().is_empty() {
            return Ok(());
        }
        if let Some(text) = json::embedded(text) {
            self.end_job()?;
            return json::read(text, number, self.options)?
                .into_iter()
                .try_for_each(|it| self.keep(it));
        }
        let open = std::mem::take(&mut self.open);
        if let Open::Device(start) = &open
            && !text.contains("Rank ")
            && text.contains(']')
        {
            return self.line(&format!("{start}{text}"), number);
        }
        if let Some(head) = header::before_failure(text) {
            // A crash writes its message straight after the part of a row that was printed.
            self.row(splice::split_host(head, &self.job.draft.devices, false).0, number)?;
        } else if !self.sheets.claims(text) && self.row(text, number)? {
            return Ok(());
        }
        let spaced = single_spaced(text);
        if let Some(line) = header::classify(&spaced, number) {
            return self.header(line, &spaced, number);
        }
        if let Some(titles) = Titles::parse(&spaced).filter(|_| !is_from_a_spreadsheet(text)) {
            self.enter(Stage::Titles, number)?;
            self.job.set_titles(titles);
            self.open = Open::Titles;
            return Ok(());
        }
        match open {
            Open::Settings(start) if !spaced.ends_with('#') && spaced.contains(':') => {
                self.settings(format!("{start} {}", limits::clipped(&spaced)));
            }
            Open::Titles if self.job.resume_titles(&spaced) => {}
            _ => self.other(text, &spaced, number)?,
        }
        Ok(())
    }

    fn message(&mut self, message: &Message, number: usize) -> Result<()> {
        let in_row = self.job.pending.as_ref().is_some_and(|row| !row.interrupted);
        let (before, host) = splice::split_host(message.head, &self.job.draft.devices, in_row);
        if !before.is_empty() && !self.row(before, number)? && before.contains("Rank ") {
            self.broken_device(before, number)?;
        }
        if let Some(row) = &mut self.job.pending {
            row.interrupted = true;
        }
        // Other ranks may flush their lines after the footer. Their process ids tell them from the next job's.
        let devices = &self.job.draft.devices;
        if self.job.stage == Stage::Footer
            && message.level == Level::Info
            && devices.has_pids()
            && !message.pid().is_some_and(|pid| devices.has_pid(pid))
        {
            self.end_job()?;
        }
        self.mark_start(number);
        message.record(host, number, &mut self.job.recent, &mut self.job.draft.evidence);
        Ok(())
    }

    /// Takes `text` if it starts or continues a row.
    fn row(&mut self, text: &str, number: usize) -> Result<bool> {
        if let Some(row) = Pending::start(text, number) {
            self.job.close_row();
            self.enter(Stage::Rows, number)?;
            self.job.pending = Some(row);
        } else if !self.job.pending.as_mut().is_some_and(|row| row.resume(text)) {
            return Ok(false);
        }
        self.job.settle_row();
        limits::ROWS.check(self.rows + self.job.draft.records.len())?;
        Ok(true)
    }

    fn close_sheet(&mut self) -> Result<()> {
        self.sheets.close(self.options).into_iter().try_for_each(|sheet| self.add_sheet(sheet))
    }

    /// A line that nccl-tests did not write: a command, a part of a spreadsheet, or noise.
    fn other(&mut self, text: &str, spaced: &str, number: usize) -> Result<()> {
        if self.job.stage == Stage::Rows
            && !self.sheets.is_open()
            && (sheet::looks_like_a_row(spaced) || row::holds_a_half(spaced, true))
        {
            let why = "it has no size, count and type that can be read";
            self.job.draft.notices.skip(super::NoticeKind::SkippedRow, number, why);
        }
        if spaced.contains("Rank ") && spaced.contains(" Pid ") && spaced == limits::clipped(spaced)
        {
            self.open = Open::Device(format!("{spaced} "));
        } else if !self.sheets.is_open() && row::may_be_a_lead(spaced) {
            self.lead = Some(spaced.into());
        }
        self.commands.note(spaced);
        for sheet in self.sheets.line(text, number, self.options) {
            self.add_sheet(sheet)?;
        }
        limits::ROWS.check(self.rows + self.sheets.rows())
    }

    /// A table that was retyped under a log's own header belongs to that job.
    fn add_sheet(&mut self, sheet: Sheet) -> Result<()> {
        let mut base = Job::default();
        if self.job.stage < Stage::Rows {
            std::mem::swap(&mut base, &mut self.job);
        } else {
            self.end_job()?;
        }
        self.commands.apply_to(&mut base.draft, &mut base.variables);
        let mut base = base.finish();
        if base.ending.status == Status::CutOff {
            base.ending.status = Status::Unknown;
        }
        sheet.into_drafts(base, self.options)?.into_iter().try_for_each(|draft| self.keep(draft))
    }

    fn mark_start(&mut self, number: usize) {
        if self.job.draft.line == 0 {
            self.job.draft.line = number;
        }
    }

    /// Moves on to `stage`. Going back to an earlier one begins a new job, except among copies.
    fn enter(&mut self, stage: Stage, number: usize) -> Result<()> {
        self.close_sheet()?;
        let job = &self.job;
        let is_over = job.stage >= Stage::Rows
            || !job.draft.ending.failures.is_empty()
            || (stage <= Stage::Settings && job.spans_processes());
        let is_of_a_copy = job.awaits_copies() && stage >= Stage::Devices;
        let is_restart = job.report.is_some() && stage <= Stage::Settings;
        if is_restart || (stage < job.stage && is_over && !is_of_a_copy) {
            self.end_job()?;
        }
        self.mark_start(number);
        if self.job.stage == Stage::Nothing {
            self.commands.apply_to(&mut self.job.draft, &mut self.job.variables);
        }
        self.job.stage = self.job.stage.max(stage);
        Ok(())
    }

    fn end_job(&mut self) -> Result<()> {
        let mut job = std::mem::take(&mut self.job);
        job.close_row();
        if job.has_content() { self.keep(job.finish()) } else { Ok(()) }
    }

    fn keep(&mut self, draft: Draft) -> Result<()> {
        self.rows += draft.records.len();
        self.devices += draft.devices.len();
        self.drafts.push(draft);
        limits::RUNS.check(self.drafts.len())
    }

    fn finish(mut self) -> Result<Vec<Draft>> {
        self.close_sheet()?;
        // Debug lines after the last footer are that job shutting down.
        let is_teardown = self.job.stage == Stage::Nothing && !self.job.has_failed();
        if !is_teardown || self.drafts.is_empty() {
            self.end_job()?;
        }
        Ok(self.drafts)
    }
}

/// Titles in cells of their own. Other tabs have only taken the place of spaces.
fn is_from_a_spreadsheet(titles: &str) -> bool {
    titles.contains("size\tcount\ttype") && !titles.contains("#\t")
}

fn single_spaced(text: &str) -> String {
    let mut spaced = String::with_capacity(text.len());
    for word in text.split_ascii_whitespace() {
        if !spaced.is_empty() {
            spaced.push(' ');
        }
        spaced.push_str(word);
    }
    spaced
}
