//! The command's own result, as JSON.

use std::borrow::Cow;

use serde::Serialize;

use super::{Exporter, Report, unwritable};
use crate::Result;
use crate::report::printable::is_hazard;

pub(super) struct Json;

impl Exporter for Json {
    fn export(report: &Report<impl Serialize, impl Serialize>) -> Result<String> {
        let json = serde_json::to_string_pretty(report.result).map_err(unwritable)?;
        Ok(escape_hazards(&json).into_owned() + "\n")
    }
}

/// Escapes the controls that JSON allows raw but a terminal obeys. The values do not change.
pub(super) fn escape_hazards(json: &str) -> Cow<'_, str> {
    const DELETE: u8 = 0x7f;
    if json.is_ascii() && !json.as_bytes().contains(&DELETE) {
        return Cow::Borrowed(json);
    }
    let mut escaped = String::with_capacity(json.len());
    for character in json.chars() {
        if is_hazard(character) && character != '\n' {
            escaped.push_str(&format!("\\u{:04x}", u32::from(character)));
        } else {
            escaped.push(character);
        }
    }
    Cow::Owned(escaped)
}
