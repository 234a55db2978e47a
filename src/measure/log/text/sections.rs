//! What each line of a header or a footer does to the job that is being read.

use super::header::{self, Line};
use super::job::Stage;
use super::{Open, Reader, single_spaced, splice};
use crate::Result;
use crate::measure::log::{Status, limits};

/// Longer than any real settings line.
const LONGEST_SETTINGS: usize = 256;

impl Reader<'_> {
    pub(super) fn header(&mut self, line: Line, text: &str, number: usize) -> Result<()> {
        match line {
            Line::Banner(code) => {
                self.enter(Stage::Banner, number)?;
                code.into_iter().for_each(|code| self.job.draft.evidence.add_version_code(code));
            }
            Line::Starting(benchmark) => {
                if self.job.draft.named.is_some_and(|named| Some(named) != benchmark) {
                    self.end_job()?;
                }
                self.enter(Stage::Starting, number)?;
                self.job.draft.named = benchmark;
                self.job.starts += 1;
            }
            Line::Settings => {
                if self.job.headers > 0 && !self.job.has_settings_of(text) {
                    let named = self.job.draft.named.filter(|_| self.job.starts > self.job.headers);
                    self.end_job()?;
                    self.job.draft.named = named;
                }
                self.enter(Stage::Settings, number)?;
                self.job.headers += 1;
                self.settings(text.into());
            }
            Line::UsingDevices => self.enter(Stage::Devices, number)?,
            Line::Device { rank, device, host, gpu } => {
                self.enter(Stage::Devices, number)?;
                let name = gpu.trim_end_matches("...");
                let devices = &mut self.job.draft.devices;
                devices.add(rank, device, host, name)?;
                devices.open_ended = name != gpu;
                limits::GPUS.check(self.devices + devices.len())?;
            }
            Line::Elision => self.job.draft.devices.open_ended |= self.job.stage == Stage::Devices,
            Line::Blocking => self.job.draft.settings.blocking = true,
            Line::MaxBytes(bytes) => self.job.draft.settings.max_bytes = Some(bytes),
            Line::Version(version) if self.job.stage < Stage::Footer => {
                self.job.draft.evidence.add_version(version);
            }
            Line::Version(_) => {}
            Line::Verdict(status) => {
                self.job.footers += 1;
                self.footer(status)?;
            }
            Line::Average => self.footer(Status::Ok)?,
            Line::Concluded(benchmark) => {
                self.job.draft.named = self.job.draft.named.or(benchmark);
                self.footer(Status::Ok)?;
            }
            Line::Failure(mut failure, status) => {
                if let Some(head) = header::before_failure(text).filter(|_| failure.pid.is_none()) {
                    let (_, host) = splice::split_host(head, &self.job.draft.devices, false);
                    failure.host = failure.host.map(|_| host.into());
                }
                self.mark_start(number);
                self.job.fail(failure, status);
            }
            Line::Launcher(report) if report.is_vague && !self.job.has_content() => {}
            Line::Launcher(report) => {
                self.mark_start(number);
                match &mut self.job.report {
                    Some(earlier) => earlier.merge(report),
                    None => self.job.report = Some(report),
                }
            }
        }
        Ok(())
    }

    /// Takes a device line that a debug message broke into. Its GPU's name may have been cut.
    pub(super) fn broken_device(&mut self, text: &str, number: usize) -> Result<()> {
        let without_name = single_spaced(&text[..text.rfind(']').map_or(0, |at| at + 1)]);
        if let Some(line @ Line::Device { .. }) = header::classify(&without_name, number) {
            return self.header(line, &without_name, number);
        }
        self.open = Open::Device(text.into());
        Ok(())
    }

    pub(super) fn settings(&mut self, text: String) {
        self.job.set_settings(&text);
        if header::is_unfinished_settings(&text) && text.len() < LONGEST_SETTINGS {
            self.open = Open::Settings(text);
        }
    }

    fn footer(&mut self, status: Status) -> Result<()> {
        self.job.close_row();
        self.job.draft.ending.raise(status);
        self.close_sheet()?;
        self.job.stage = Stage::Footer;
        Ok(())
    }
}
