//! Turns any serialisable row into flat cells that have the JSON's names and numbers.
//!
//! It listens to serde_json as that writes the row, so no tree of values is built.

use std::io::{self, Write};
use std::ops::Range;

use serde::Serialize;
use serde_json::ser::{CharEscape, Formatter};

/// What a cell holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// A number, a boolean, or nothing for null.
    Raw,
    /// A string, or a list of plain values joined by `; `.
    Text,
    /// An object, whose keys have cells of their own, or a list of objects or lists.
    Nested,
}

pub(super) struct Cell<'a> {
    pub(super) key: &'a str,
    pub(super) value: &'a str,
    pub(super) kind: Kind,
}

/// One row's cells. Its buffers are reused from row to row.
#[derive(Default)]
pub(super) struct FlatRow {
    keys: String,
    values: String,
    cells: Vec<(Range<usize>, Range<usize>, Kind)>,
    /// The dotted key being written, and where each open object's part of it starts.
    path: String,
    starts: Vec<usize>,
    in_key: bool,
    open_lists: usize,
    kind: Option<Kind>,
}

impl FlatRow {
    pub(super) fn read(&mut self, row: &impl Serialize) -> serde_json::Result<()> {
        self.keys.clear();
        self.values.clear();
        self.cells.clear();
        self.path.clear();
        row.serialize(&mut serde_json::Serializer::with_formatter(io::sink(), self))
    }

    pub(super) fn cells(&self) -> impl Iterator<Item = Cell<'_>> {
        self.cells.iter().map(|(key, value, kind)| Cell {
            key: &self.keys[key.clone()],
            value: &self.values[value.clone()],
            kind: *kind,
        })
    }

    fn push(&mut self, text: &str) -> io::Result<()> {
        if self.in_key { &mut self.path } else { &mut self.values }.push_str(text);
        Ok(())
    }

    fn end_cell(&mut self) {
        let (key, value) = self.cells.last().map_or((0, 0), |(key, value, _)| (key.end, value.end));
        self.keys.push_str(&self.path);
        let kind = self.kind.take().unwrap_or(Kind::Raw);
        self.cells.push((key..self.keys.len(), value..self.values.len(), kind));
    }
}

/// Passes on the ASCII that serde_json writes for a number.
struct Digits<'a>(&'a mut FlatRow);

impl Write for Digits<'_> {
    fn write(&mut self, digits: &[u8]) -> io::Result<usize> {
        self.0.push(str::from_utf8(digits).map_err(io::Error::other)?)?;
        Ok(digits.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

macro_rules! raw_values {
    ($($method:ident($kind:ty)),*) => {$(
        fn $method<W: ?Sized + Write>(&mut self, _: &mut W, value: $kind) -> io::Result<()> {
            serde_json::ser::CompactFormatter.$method(&mut Digits(self), value)
        }
    )*};
}

impl Formatter for &mut FlatRow {
    raw_values!(write_bool(bool), write_f32(f32), write_f64(f64));
    raw_values!(write_i8(i8), write_i16(i16), write_i32(i32), write_i64(i64), write_i128(i128));
    raw_values!(write_u8(u8), write_u16(u16), write_u32(u32), write_u64(u64), write_u128(u128));

    fn begin_string<W: ?Sized + Write>(&mut self, _: &mut W) -> io::Result<()> {
        if !self.in_key {
            self.kind.get_or_insert(Kind::Text);
        }
        Ok(())
    }

    fn write_string_fragment<W: ?Sized + Write>(&mut self, _: &mut W, it: &str) -> io::Result<()> {
        self.push(it)
    }

    fn write_char_escape<W: ?Sized + Write>(
        &mut self,
        _: &mut W,
        it: CharEscape,
    ) -> io::Result<()> {
        let byte = match it {
            CharEscape::Quote => b'"',
            CharEscape::ReverseSolidus => b'\\',
            CharEscape::Solidus => b'/',
            CharEscape::Backspace => b'\x08',
            CharEscape::FormFeed => b'\x0c',
            CharEscape::LineFeed => b'\n',
            CharEscape::CarriageReturn => b'\r',
            CharEscape::Tab => b'\t',
            CharEscape::AsciiControl(byte) => byte,
        };
        self.push(char::from(byte).encode_utf8(&mut [0; 4]))
    }

    fn begin_array<W: ?Sized + Write>(&mut self, _: &mut W) -> io::Result<()> {
        self.kind = Some(if self.open_lists == 0 { Kind::Text } else { Kind::Nested });
        self.open_lists += 1;
        Ok(())
    }

    fn begin_array_value<W: ?Sized + Write>(&mut self, _: &mut W, first: bool) -> io::Result<()> {
        self.push(if first { "" } else { "; " })
    }

    fn end_array<W: ?Sized + Write>(&mut self, _: &mut W) -> io::Result<()> {
        self.open_lists -= 1;
        Ok(())
    }

    fn begin_object<W: ?Sized + Write>(&mut self, _: &mut W) -> io::Result<()> {
        if !self.starts.is_empty() {
            self.path.push('.');
        }
        self.starts.push(self.path.len());
        Ok(())
    }

    fn begin_object_key<W: ?Sized + Write>(&mut self, _: &mut W, _: bool) -> io::Result<()> {
        self.path.truncate(self.starts.last().copied().unwrap_or(0));
        self.in_key = true;
        Ok(())
    }

    fn end_object_key<W: ?Sized + Write>(&mut self, _: &mut W) -> io::Result<()> {
        self.in_key = false;
        Ok(())
    }

    fn end_object_value<W: ?Sized + Write>(&mut self, _: &mut W) -> io::Result<()> {
        if self.open_lists == 0 {
            self.end_cell();
        }
        Ok(())
    }

    fn end_object<W: ?Sized + Write>(&mut self, _: &mut W) -> io::Result<()> {
        let start = self.starts.pop().unwrap_or(0);
        self.path.truncate(start.saturating_sub('.'.len_utf8()));
        self.kind = (!self.starts.is_empty()).then_some(Kind::Nested);
        Ok(())
    }
}
