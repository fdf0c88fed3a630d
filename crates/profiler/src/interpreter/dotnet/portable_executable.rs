//! The headers of an assembly, which is a file in Windows's format, in a process's memory.

use object::LittleEndian as LE;
use object::pe::{IMAGE_DIRECTORY_ENTRY_COM_DESCRIPTOR, IMAGE_NT_OPTIONAL_HDR64_MAGIC, ImageSectionHeader};

use crate::arch::PAGE;
use crate::process::{Assembly, Remote};

const MAX_SECTIONS: u16 = 16;
/// In the header of the common language runtime: the addresses of the metadata and of the precompiled code's header.
const METADATA: u64 = 8;
const NATIVE_HEADER: u64 = 64;
const METADATA_SIGNATURE: u32 = u32::from_le_bytes(*b"BSJB");

/// An assembly in memory.
pub struct PortableExecutable {
    /// The address of its headers.
    pub base: u64,
    /// A number that differs from build to build.
    pub stamp: u32,
    sections: Vec<ImageSectionHeader>,
    /// The address of the runtime's header, relative to a loaded image.
    runtime_header: u32,
}

/// The header of MS-DOS says where the signature is, which the file's header follows.
fn file_header(base: u64, memory: &Remote) -> Option<u64> {
    Some(base + u64::from(memory.u32(base + 0x3c)?) + 4)
}

impl PortableExecutable {
    /// Reads the headers at an address.
    pub fn read(base: u64, memory: &Remote) -> Option<Self> {
        memory.u16(base).filter(|magic| magic.to_le_bytes() == *b"MZ")?;
        let file_header = file_header(base, memory)?;
        let optional_header = file_header + 20;
        let directories =
            optional_header + if memory.u16(optional_header)? == IMAGE_NT_OPTIONAL_HDR64_MAGIC { 112 } else { 96 };
        let count = usize::from(memory.u16(file_header + 2)?.min(MAX_SECTIONS));
        let table = memory.bytes(
            optional_header + u64::from(memory.u16(file_header + 16)?),
            count * size_of::<ImageSectionHeader>(),
        )?;
        Some(Self {
            base,
            stamp: Self::stamp_at(base, memory)?,
            sections: object::pod::slice_from_all_bytes(&table).ok()?.into(),
            runtime_header: memory.u32(directories + 8 * IMAGE_DIRECTORY_ENTRY_COM_DESCRIPTOR as u64)?,
        })
    }

    /// The stamp in the headers at an address.
    pub fn stamp_at(base: u64, memory: &Remote) -> Option<u32> {
        memory.u32(file_header(base, memory)? + 4)
    }

    /// The loaded image that an executable mapping belongs to.
    pub fn of_mapping(assembly: &Assembly, memory: &Remote) -> Option<Self> {
        const EXECUTABLE: u32 = 0x2000_0000;
        let headers = Self::read(assembly.headers, memory)?;
        let code = headers.sections.iter().find(|section| section.characteristics.get(LE) & EXECUTABLE != 0)?;
        let (in_image, in_file) = (code.virtual_address.get(LE), code.pointer_to_raw_data.get(LE));
        let base = (assembly.code.start + u64::from(in_file)).checked_sub(assembly.offset + u64::from(in_image))?;
        base.is_multiple_of(PAGE).then_some(Self { base, ..headers })
    }

    /// The address of the metadata. An assembly without machine code is mapped as its file is, and not loaded by sections.
    pub fn metadata(&self, memory: &Remote) -> Option<u64> {
        let as_loaded = |address: u32| Some(self.base + u64::from(address));
        let as_file = |address: u32| {
            let section = self.sections.iter().rfind(|section| section.virtual_address.get(LE) <= address)?;
            as_loaded((address - section.virtual_address.get(LE)).checked_add(section.pointer_to_raw_data.get(LE))?)
        };
        let find = |place: &dyn Fn(u32) -> Option<u64>| {
            place(memory.u32(place(self.runtime_header)? + METADATA)?)
                .filter(|root| memory.u32(*root) == Some(METADATA_SIGNATURE))
        };
        find(&as_file).or_else(|| find(&as_loaded))
    }

    /// The address of the header of its precompiled code.
    pub fn native_header(&self, memory: &Remote) -> Option<u64> {
        Some(self.base + u64::from(memory.u32(self.base + u64::from(self.runtime_header) + NATIVE_HEADER)?))
    }
}
