//! The tables in which HotSpot describes its own structures to debuggers. They are made in `runtime/vmStructs.cpp`.

use std::collections::HashMap;

use crate::interpreter::runtime_file::Symbols;
use crate::interpreter::traits::Refusal;
use crate::process::{Remote, as_pointer};

const MAX_ROWS: u64 = 4096;

/// The fields and the sizes of HotSpot's types.
pub struct Tables {
    /// By `Type::field`: an offset, or the address of a static field.
    fields: HashMap<String, u64>,
    sizes: HashMap<String, u64>,
}

/// One table. Exported variables give its address, the size of a row, and the place of each column in a row.
struct Table<'a> {
    kind: &'a str,
    symbols: &'a Symbols,
    memory: &'a Remote,
}

impl Table<'_> {
    fn variable(&self, suffix: &str) -> Result<u64, Refusal> {
        let address = self.symbols.address(&format!("gHotSpotVM{}{suffix}", self.kind))?;
        self.memory.word(address).ok_or(Refusal::NotReady)
    }

    fn column(&self, name: &str) -> Result<u64, Refusal> {
        self.variable(&format!("Entry{name}Offset")).map(|offset| offset & 0xff)
    }

    /// Each row's address and the name of its type. The variables are zero until the library's constructors have run.
    fn rows(&self) -> Result<impl Iterator<Item = (u64, String)>, Refusal> {
        let first = as_pointer(self.variable("s")?).ok_or(Refusal::NotReady)?;
        let stride = Some(self.variable("EntryArrayStride")?)
            .filter(|stride| (1..256).contains(stride))
            .ok_or(Refusal::NotReady)?;
        let type_name = self.column("TypeName")?;
        let rows = (0..MAX_ROWS).map(move |index| first + index * stride);
        Ok(rows.map_while(move |row| Some((row, self.memory.c_text(self.memory.pointer(row + type_name)?)?))))
    }
}

impl Tables {
    /// Reads the tables from a process.
    pub fn read(symbols: &Symbols, memory: &Remote) -> Result<Self, Refusal> {
        let structs = Table { kind: "Struct", symbols, memory };
        let (name, is_static) = (structs.column("FieldName")?, structs.column("IsStatic")?);
        let (offset, address) = (structs.column("Offset")?, structs.column("Address")?);
        let field = |(row, type_name): (u64, String)| {
            let value = if memory.u32(row + is_static)? == 0 {
                memory.u32(row + offset)?.into()
            } else {
                memory.pointer(row + address)?
            };
            Some((format!("{type_name}::{}", memory.c_text(memory.pointer(row + name)?)?), value))
        };
        let types = Table { kind: "Type", symbols, memory };
        let size = types.column("Size")?;
        let tables = Self {
            fields: structs.rows()?.filter_map(field).collect(),
            sizes: types.rows()?.filter_map(|(row, name)| Some((name, memory.u32(row + size)?.into()))).collect(),
        };
        if tables.fields.is_empty() || tables.sizes.is_empty() { Err(Refusal::NotReady) } else { Ok(tables) }
    }

    /// The offset of a field such as `Klass::_name`, or its address if it is static.
    pub fn field(&self, name: &str) -> Option<u64> {
        self.fields.get(name).copied()
    }

    /// The size of a type.
    pub fn size(&self, name: &str) -> Option<u64> {
        self.sizes.get(name).copied()
    }
}
