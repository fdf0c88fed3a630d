//! The names of an assembly's methods and types, from the tables of ECMA-335, partition II, sections 22 and 24.

use self::Column::{Blob, Bytes, Coded, Guid, Row, Text};
use super::portable_executable::PortableExecutable;
use crate::bytes::partition_point;
use crate::interpreter::cache::Weighed;
use crate::process::Remote;

const MODULE: usize = 0x00;
const TYPE: usize = 0x02;
const METHOD: usize = 0x06;
const NESTING: usize = 0x29;
const MAX_STREAMS: u16 = 8;
const MAX_NESTING_DEPTH: usize = 8;

#[derive(Clone, Copy)]
enum Column {
    Bytes(u64),
    Text,
    Guid,
    Blob,
    /// A row of one table.
    Row(usize),
    /// A row of one of several tables. So many low bits say which.
    Coded(u32, &'static [usize]),
}

const TYPE_OR_REFERENCE: Column = Coded(2, &[0x02, 0x01, 0x1b]);
const METHOD_OR_REFERENCE: Column = Coded(1, &[0x06, 0x0a]);
const IMPLEMENTATION: Column = Coded(2, &[0x26, 0x23, 0x27]);
#[rustfmt::skip]
const HAS_ATTRIBUTE: Column = Coded(5, &[
    0x06, 0x04, 0x01, 0x02, 0x08, 0x09, 0x0a, 0x00, 0x0e, 0x17, 0x14, 0x11, 0x1a, 0x1b, 0x20, 0x23, 0x26, 0x27, 0x28,
    0x2a, 0x2c, 0x2b,
]);

/// The columns of each table, by its number. The tables follow each other, so all before the last needed one are here.
#[rustfmt::skip]
const TABLES: [&[Column]; NESTING + 1] = [
    /* 00 Module */ &[Bytes(2), Text, Guid, Guid, Guid],
    /* 01 TypeRef */ &[Coded(2, &[0x00, 0x1a, 0x23, 0x01]), Text, Text],
    /* 02 TypeDef */ &[Bytes(4), Text, Text, TYPE_OR_REFERENCE, Row(0x04), Row(0x06)],
    /* 03 FieldPtr */ &[Row(0x04)],
    /* 04 Field */ &[Bytes(2), Text, Blob],
    /* 05 MethodPtr */ &[Row(0x06)],
    /* 06 MethodDef */ &[Bytes(8), Text, Blob, Row(0x08)],
    /* 07 ParamPtr */ &[Row(0x08)],
    /* 08 Param */ &[Bytes(4), Text],
    /* 09 InterfaceImpl */ &[Row(0x02), TYPE_OR_REFERENCE],
    /* 0a MemberRef */ &[Coded(3, &[0x02, 0x01, 0x1a, 0x06, 0x1b]), Text, Blob],
    /* 0b Constant */ &[Bytes(2), Coded(2, &[0x04, 0x08, 0x17]), Blob],
    /* 0c CustomAttribute */ &[HAS_ATTRIBUTE, Coded(3, &[0x06, 0x0a]), Blob],
    /* 0d FieldMarshal */ &[Coded(1, &[0x04, 0x08]), Blob],
    /* 0e DeclSecurity */ &[Bytes(2), Coded(2, &[0x02, 0x06, 0x20]), Blob],
    /* 0f ClassLayout */ &[Bytes(6), Row(0x02)],
    /* 10 FieldLayout */ &[Bytes(4), Row(0x04)],
    /* 11 StandAloneSig */ &[Blob],
    /* 12 EventMap */ &[Row(0x02), Row(0x14)],
    /* 13 EventPtr */ &[Row(0x14)],
    /* 14 Event */ &[Bytes(2), Text, TYPE_OR_REFERENCE],
    /* 15 PropertyMap */ &[Row(0x02), Row(0x17)],
    /* 16 PropertyPtr */ &[Row(0x17)],
    /* 17 Property */ &[Bytes(2), Text, Blob],
    /* 18 MethodSemantics */ &[Bytes(2), Row(0x06), Coded(1, &[0x14, 0x17])],
    /* 19 MethodImpl */ &[Row(0x02), METHOD_OR_REFERENCE, METHOD_OR_REFERENCE],
    /* 1a ModuleRef */ &[Text],
    /* 1b TypeSpec */ &[Blob],
    /* 1c ImplMap */ &[Bytes(2), Coded(1, &[0x04, 0x06]), Text, Row(0x1a)],
    /* 1d FieldRVA */ &[Bytes(4), Row(0x04)],
    /* 1e EncLog */ &[Bytes(8)],
    /* 1f EncMap */ &[Bytes(4)],
    /* 20 Assembly */ &[Bytes(16), Blob, Text, Text],
    /* 21 AssemblyProcessor */ &[Bytes(4)],
    /* 22 AssemblyOS */ &[Bytes(12)],
    /* 23 AssemblyRef */ &[Bytes(12), Blob, Text, Text, Blob],
    /* 24 AssemblyRefProcessor */ &[Bytes(4), Row(0x23)],
    /* 25 AssemblyRefOS */ &[Bytes(12), Row(0x23)],
    /* 26 File */ &[Bytes(4), Text, Blob],
    /* 27 ExportedType */ &[Bytes(8), Text, Text, IMPLEMENTATION],
    /* 28 ManifestResource */ &[Bytes(8), Text, IMPLEMENTATION],
    /* 29 NestedClass */ &[Row(0x02), Row(0x02)],
];

/// Where one assembly's tables are in a process. Their cells are read when they are needed.
pub struct Metadata {
    tables: u64,
    texts: u64,
    /// The bits that say whether an index of a text, a GUID and a blob has four bytes.
    wide_heaps: u8,
    row_counts: [u32; 64],
}

impl Weighed for Metadata {
    fn heap_bytes(&self) -> usize {
        0
    }
}

/// The address of one of the streams that the metadata's root lists.
fn find_stream(root: u64, wanted: &str, memory: &Remote) -> Option<u64> {
    let after_version = root + 16 + u64::from(memory.u32(root + 12)?);
    let mut header = after_version + 4;
    for _ in 0..memory.u16(after_version + 2)?.min(MAX_STREAMS) {
        let name = memory.c_text(header + 8)?;
        if name == wanted {
            return Some(root + u64::from(memory.u32(header)?));
        }
        header += 8 + (name.len() as u64 + 1).next_multiple_of(4);
    }
    None
}

impl Metadata {
    /// Reads the header of an assembly's tables.
    pub fn read(image: &PortableExecutable, memory: &Remote) -> Option<Self> {
        let root = image.metadata(memory)?;
        let header = find_stream(root, "#~", memory)?;
        let present = memory.word(header + 8)?;
        let (mut row_counts, mut next) = ([0; 64], header + 24);
        for (_, count) in row_counts.iter_mut().enumerate().filter(|(table, _)| present >> table & 1 == 1) {
            *count = memory.u32(next)?;
            next += 4;
        }
        Some(Self {
            tables: next,
            texts: find_stream(root, "#Strings", memory)?,
            wide_heaps: memory.u8(header + 6)?,
            row_counts,
        })
    }

    fn width(&self, column: &Column) -> u64 {
        let is_wide = match *column {
            Bytes(bytes) => return bytes,
            Text => self.wide_heaps & 1 != 0,
            Guid => self.wide_heaps & 2 != 0,
            Blob => self.wide_heaps & 4 != 0,
            Row(table) => self.row_counts[table] >= 1 << 16,
            Coded(bits, tables) => tables.iter().any(|table| self.row_counts[*table] >= 1 << (16 - bits)),
        };
        if is_wide { 4 } else { 2 }
    }

    /// The number in a cell. Rows count from 1.
    fn cell(&self, table: usize, row: u32, column: usize, memory: &Remote) -> Option<u32> {
        let bytes_of = |columns: &[Column]| columns.iter().map(|column| self.width(column)).sum::<u64>();
        let tables_before: u64 = (0..table).map(|each| bytes_of(TABLES[each]) * u64::from(self.row_counts[each])).sum();
        let rows_before = row.checked_sub(1).filter(|rows| *rows < self.row_counts[table])?;
        let address = self.tables
            + tables_before
            + u64::from(rows_before) * bytes_of(TABLES[table])
            + bytes_of(&TABLES[table][..column]);
        if self.width(&TABLES[table][column]) == 4 { memory.u32(address) } else { memory.u16(address).map(u32::from) }
    }

    fn text(&self, table: usize, row: u32, column: usize, memory: &Remote) -> Option<String> {
        memory.c_text(self.texts + u64::from(self.cell(table, row, column, memory)?))
    }

    /// The last row whose cell in a sorted column is at most some number.
    fn search(&self, table: usize, column: usize, wanted: u32, memory: &Remote) -> Option<u32> {
        let is_before = |index| Some(self.cell(table, index as u32 + 1, column, memory)? <= wanted);
        Some(partition_point(self.row_counts[table].into(), is_before)? as u32).filter(|row| *row > 0)
    }

    /// The name of the assembly's file.
    pub fn file_name(&self, memory: &Remote) -> Option<String> {
        self.text(MODULE, 1, 1, memory)
    }

    /// The name of the method in a row.
    pub fn method_name(&self, row: u32, memory: &Remote) -> Option<String> {
        self.text(METHOD, row, 1, memory)
    }

    /// The row of the type that has a method. Each type lists its first.
    pub fn owner_of(&self, method: u32, memory: &Remote) -> Option<u32> {
        self.search(TYPE, 5, method, memory)
    }

    /// The full name of the type in a row, such as `Shop.Cart+Item`.
    pub fn type_name(&self, mut row: u32, memory: &Remote) -> Option<String> {
        let mut name = self.text(TYPE, row, 1, memory)?;
        for _ in 0..MAX_NESTING_DEPTH {
            let nesting =
                self.search(NESTING, 0, row, memory).filter(|found| self.cell(NESTING, *found, 0, memory) == Some(row));
            let Some(nesting) = nesting else { break };
            row = self.cell(NESTING, nesting, 1, memory)?;
            name = format!("{}+{name}", self.text(TYPE, row, 1, memory)?);
        }
        let namespace = self.text(TYPE, row, 2, memory)?;
        Some(if namespace.is_empty() { name } else { format!("{namespace}.{name}") })
    }
}
