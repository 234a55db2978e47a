//! Turns any serialisable row into flat cells that have the JSON's names and numbers.
//!
//! It is a serialiser of its own, since going through JSON would slow a large sweep.

use serde::Serialize;
use serde::ser::{self, Error as _, Impossible, Serializer};
use serde_json::Error;

type Done = Result<(), Error>;

/// What a cell holds.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Kind {
    /// A number, a boolean, or nothing for null.
    #[default]
    Raw,
    /// A string, or a list of plain values joined by `; `.
    Text,
    /// An object, whose keys have cells of their own, or a list of objects or lists.
    Nested,
}

/// Its key and value are UTF-8.
pub(super) struct Cell<'a> {
    pub(super) key: &'a [u8],
    pub(super) value: &'a [u8],
    pub(super) kind: Kind,
}

/// One row's cells. Its buffers are reused from row to row.
#[derive(Default)]
pub(super) struct FlatRow {
    /// Each cell's key and then its value.
    text: Vec<u8>,
    /// Where each cell's key starts, and where its value starts and ends.
    cells: Vec<([usize; 3], Kind)>,
    /// Where the key being written starts and ends, and the same for each open object.
    key: (usize, usize),
    parents: Vec<(usize, usize)>,
    kind: Kind,
    open_lists: usize,
    has_item: bool,
}

impl FlatRow {
    pub(super) fn read(&mut self, row: &impl Serialize) -> Done {
        self.text.clear();
        self.cells.clear();
        self.key = (0, 0);
        row.serialize(self)
    }

    pub(super) fn cells(&self) -> impl Iterator<Item = Cell<'_>> {
        self.cells.iter().map(|&([key, value, end], kind)| Cell {
            key: &self.text[key..value],
            value: &self.text[value..end],
            kind,
        })
    }

    pub(super) fn is_plain(&self) -> bool {
        self.cells.iter().all(|cell| cell.1 != Kind::Nested)
    }

    fn push(&mut self, text: &str) -> Done {
        self.text.extend_from_slice(text.as_bytes());
        Ok(())
    }

    fn push_float(&mut self, number: impl zmij::Float + Into<f64>) -> Done {
        let is_null = !number.into().is_finite();
        if is_null { Ok(()) } else { self.push(zmij::Buffer::new().format_finite(number)) }
    }
}

/// Methods that differ only in the type of the value.
macro_rules! for_each_type {
    (|$row:ident, $it:ident| $body:expr; $($method:ident($type:ty)),*) => {$(
        fn $method(self, $it: $type) -> Done {
            let $row = self;
            $body
        }
    )*};
}

impl Serializer for &mut FlatRow {
    type Ok = ();
    type Error = Error;
    type SerializeSeq = Self;
    type SerializeTuple = Self;
    type SerializeMap = Self;
    type SerializeStruct = Self;
    type SerializeTupleStruct = Impossible<(), Error>;
    type SerializeTupleVariant = Impossible<(), Error>;
    type SerializeStructVariant = Impossible<(), Error>;

    for_each_type!(|row, it| row.push(itoa::Buffer::new().format(it));
        serialize_i8(i8), serialize_i16(i16), serialize_i32(i32), serialize_i64(i64),
        serialize_u8(u8), serialize_u16(u16), serialize_u32(u32), serialize_u64(u64));
    for_each_type!(|row, it| row.push_float(it); serialize_f32(f32), serialize_f64(f64));
    for_each_type!(|row, it| row.collect_str(&it); serialize_char(char));
    for_each_type!(|row, it| row.collect_seq(it); serialize_bytes(&[u8]));

    fn serialize_bool(self, it: bool) -> Done {
        self.push(if it { "true" } else { "false" })
    }

    fn serialize_str(self, it: &str) -> Done {
        self.kind = Kind::Text;
        self.push(it)
    }

    fn serialize_none(self) -> Done {
        Ok(())
    }

    fn serialize_some<T: Serialize + ?Sized>(self, it: &T) -> Done {
        it.serialize(self)
    }

    fn serialize_unit(self) -> Done {
        Ok(())
    }

    fn serialize_unit_struct(self, _: &str) -> Done {
        Ok(())
    }

    fn serialize_unit_variant(self, _: &str, _: u32, name: &str) -> Done {
        self.serialize_str(name)
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: &str, it: &T) -> Done {
        it.serialize(self)
    }

    fn serialize_newtype_variant<T>(self, _: &str, _: u32, name: &str, it: &T) -> Done
    where
        T: Serialize + ?Sized,
    {
        self.collect_map([(name, it)])
    }

    fn serialize_seq(self, _: Option<usize>) -> Result<Self, Error> {
        self.kind = if self.open_lists == 0 { Kind::Text } else { Kind::Nested };
        (self.open_lists, self.has_item) = (self.open_lists + 1, false);
        Ok(self)
    }

    fn serialize_tuple(self, _: usize) -> Result<Self, Error> {
        self.serialize_seq(None)
    }

    fn serialize_map(self, _: Option<usize>) -> Result<Self, Error> {
        self.parents.push(self.key);
        Ok(self)
    }

    fn serialize_struct(self, _: &str, _: usize) -> Result<Self, Error> {
        self.serialize_map(None)
    }

    fn serialize_tuple_struct(self, name: &str, _: usize) -> Refusal {
        Err(Error::custom(format!("a {name} has no flat form")))
    }

    fn serialize_tuple_variant(self, name: &'static str, _: u32, _: &str, _: usize) -> Refusal {
        self.serialize_tuple_struct(name, 0)
    }

    fn serialize_struct_variant(self, name: &'static str, _: u32, _: &str, _: usize) -> Refusal {
        self.serialize_tuple_struct(name, 0)
    }
}

type Refusal = Result<Impossible<(), Error>, Error>;

impl ser::SerializeSeq for &mut FlatRow {
    type Ok = ();
    type Error = Error;

    fn serialize_element<T: Serialize + ?Sized>(&mut self, item: &T) -> Done {
        if std::mem::replace(&mut self.has_item, true) {
            self.push("; ")?;
        }
        let is_nested = self.kind == Kind::Nested;
        item.serialize(&mut **self)?;
        self.kind = if is_nested { Kind::Nested } else { self.kind };
        Ok(())
    }

    fn end(self) -> Done {
        self.open_lists -= 1;
        Ok(())
    }
}

impl ser::SerializeTuple for &mut FlatRow {
    type Ok = ();
    type Error = Error;

    fn serialize_element<T: Serialize + ?Sized>(&mut self, item: &T) -> Done {
        ser::SerializeSeq::serialize_element(self, item)
    }

    fn end(self) -> Done {
        ser::SerializeSeq::end(self)
    }
}

impl ser::SerializeMap for &mut FlatRow {
    type Ok = ();
    type Error = Error;

    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Done {
        self.key.0 = self.text.len();
        if let Some(&(start, end)) = self.parents.last().filter(|(start, end)| start < end) {
            self.text.extend_from_within(start..end);
            self.push(".")?;
        }
        key.serialize(&mut **self)
    }

    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Done {
        (self.key.1, self.kind) = (self.text.len(), Kind::Raw);
        value.serialize(&mut **self)?;
        if self.open_lists == 0 {
            self.cells.push(([self.key.0, self.key.1, self.text.len()], self.kind));
        }
        Ok(())
    }

    fn end(self) -> Done {
        (self.key, self.kind) = (self.parents.pop().unwrap_or_default(), Kind::Nested);
        Ok(())
    }
}

impl ser::SerializeStruct for &mut FlatRow {
    type Ok = ();
    type Error = Error;

    fn serialize_field<T: Serialize + ?Sized>(&mut self, key: &str, value: &T) -> Done {
        ser::SerializeMap::serialize_entry(self, key, value)
    }

    fn end(self) -> Done {
        ser::SerializeMap::end(self)
    }
}
