//! Where one HotSpot keeps the fields that are read. Wherever its tables can tell, they decide and not its version.

use super::tables::Tables;
use crate::arch::IS_ARM64;
use crate::process::Remote;

/// How a blob of code gives the address of one of its parts.
#[derive(Clone, Copy)]
pub enum Part {
    /// A field has the address.
    At(u64),
    /// A field has its distance from the blob.
    Within(u64),
    /// One field has the address of separate data, and another the distance from there.
    Apart { base: u64, distance: u64 },
    /// One field has the distance of the blob's data, and another, of two bytes, the distance from there.
    InData { data: u64, distance: u64 },
}

impl Part {
    /// The part's address.
    pub fn of(self, blob: u64, memory: &Remote) -> Option<u64> {
        let number = |field| memory.u32(blob + field).map(u64::from);
        match self {
            Self::At(field) => memory.pointer(blob + field),
            Self::Within(field) => Some(blob + number(field)?),
            Self::Apart { base, distance } => Some(memory.pointer(blob + base)? + number(distance)?),
            Self::InData { data, distance } => Some(blob + number(data)? + u64::from(memory.u16(blob + distance)?)),
        }
    }
}

/// The offsets in a blob of code, and in one that is a compiled method.
pub struct BlobLayout {
    pub name: u64,
    pub frame_words: u64,
    pub frame_complete: u64,
    pub code: Part,
    pub method: u64,
    pub compile_id: u64,
    /// The list of places in the code that have a scope, and its end.
    pub places: Part,
    pub places_end: Part,
    pub place_bytes: u64,
    pub place_code: u64,
    pub place_scope: u64,
    pub scopes: Part,
    /// The list of the methods that the scopes refer to.
    pub metadata: Part,
}

/// The offsets that lead from a method to its names and lines.
pub struct MethodLayout {
    /// In a method: its constant part. The next five are in that.
    pub constant_part: u64,
    pub pool: u64,
    pub flags: u64,
    pub code_bytes: u64,
    pub name_index: u64,
    pub bytecode: u64,
    /// In a constant pool: its class and its first entry.
    pub pool_class: u64,
    pub pool_entries: u64,
    pub class_name: u64,
    pub source_file: SourceFile,
    pub symbol_length: u64,
    pub symbol_text: u64,
}

/// Where the index of a source file's name is.
pub enum SourceFile {
    InPool(u64),
    InClass(u64),
}

/// The offsets for one process.
pub struct Layout {
    pub blob: BlobLayout,
    pub method: MethodLayout,
    /// In an interpreted frame, in words below the frame pointer: its place in the bytecode.
    pub frame_bytecode: u64,
    /// What is added to each byte of a packed number.
    pub packed_excess: u8,
}

impl Layout {
    /// The layout of a release such as 21. `None` if a field is missing.
    pub fn of(release: u32, tables: &Tables) -> Option<Self> {
        Some(Self {
            blob: BlobLayout::of(tables)?,
            method: MethodLayout::of(tables)?,
            // Frames gained a word in release 9, and have one more on arm64.
            frame_bytecode: 7 + if release > 8 { 1 + u64::from(IS_ARM64) } else { 0 },
            packed_excess: (release >= 20).into(),
        })
    }
}

impl BlobLayout {
    fn of(tables: &Tables) -> Option<Self> {
        let field = |name| tables.field(name);
        let apart = |base, distance| Some(Part::Apart { base: field(base)?, distance: field(distance)? });
        let within = |name| field(name).map(Part::Within);
        let immutable = |name| apart("nmethod::_immutable_data", name);
        let has_immutable_data = field("nmethod::_immutable_data").is_some();
        let metadata = match (field("nmethod::_metadata_offset"), has_immutable_data) {
            (Some(distance), false) => Part::Within(distance),
            (Some(distance), true) => Part::InData { data: field("CodeBlob::_data_offset")?, distance },
            (None, _) => apart("CodeBlob::_mutable_data", "CodeBlob::_relocation_size")?,
        };
        let scopes = field("CompiledMethod::_scopes_data_begin").map(Part::At);
        Some(Self {
            name: field("CodeBlob::_name")?,
            frame_words: field("CodeBlob::_frame_size")?,
            frame_complete: field("CodeBlob::_frame_complete_offset")?,
            code: field("CodeBlob::_code_begin").map(Part::At).or(within("CodeBlob::_code_offset"))?,
            method: field("nmethod::_method").or(field("CompiledMethod::_method"))?,
            compile_id: field("nmethod::_compile_id")?,
            places: immutable("nmethod::_scopes_pcs_offset").or(within("nmethod::_scopes_pcs_offset"))?,
            places_end: immutable("nmethod::_scopes_data_offset").or(within("nmethod::_dependencies_offset"))?,
            place_bytes: tables.size("PcDesc").filter(|bytes| *bytes > 0)?,
            place_code: field("PcDesc::_pc_offset")?,
            place_scope: field("PcDesc::_scope_decode_offset")?,
            scopes: scopes.or(immutable("nmethod::_scopes_data_offset")).or(within("nmethod::_scopes_data_offset"))?,
            metadata,
        })
    }
}

impl MethodLayout {
    fn of(tables: &Tables) -> Option<Self> {
        let field = |name| tables.field(name);
        let in_class = field("InstanceKlass::_source_file_name_index").map(SourceFile::InClass);
        Some(Self {
            constant_part: field("Method::_constMethod")?,
            pool: field("ConstMethod::_constants")?,
            flags: field("ConstMethod::_flags").or(field("ConstMethod::_flags._flags"))?,
            code_bytes: field("ConstMethod::_code_size")?,
            name_index: field("ConstMethod::_name_index")?,
            bytecode: tables.size("ConstMethod")?,
            pool_class: field("ConstantPool::_pool_holder")?,
            pool_entries: tables.size("ConstantPool")?,
            class_name: field("Klass::_name")?,
            source_file: field("ConstantPool::_source_file_name_index").map(SourceFile::InPool).or(in_class)?,
            symbol_length: field("Symbol::_length").or(field("Symbol::_length_and_refcount").map(|both| both + 2))?,
            symbol_text: field("Symbol::_body")?,
        })
    }
}
