//! Cuts the kernel's types (BTF) down to those that a BPF object reads.
//!
//! For each type that an object names, the loader searches all of the kernel's, of which there are over 100,000. With
//! only a few hundred to search, that takes almost no time.
//!
//! The excerpt keeps every size and offset. It renumbers the types and makes each pointer one to `void`, so it cannot
//! serve `bpf_core_type_id_kernel`, or a program that attaches by a type's number.

use std::collections::{HashMap, HashSet};
use std::ffi::CStr;

use aya::{Btf, Endianness};
use aya_obj::btf::BtfKind;
use object::read::elf::ElfFile64;
use object::{Object, ObjectSection};
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

/// The file in which the kernel describes its types.
pub const KERNEL_TYPES: &str = "/sys/kernel/btf/vmlinux";

/// Every type starts with three words: its name, its kind with its number of entries, and its size or the type it refers to.
const HEAD_WORDS: usize = 3;

/// The kernel's types that an object needs. `None` if they cannot be told, and the loader must search them all.
pub fn needed_by(object: &[u8]) -> Option<Btf> {
    let object = ElfFile64::<object::Endianness>::parse(object).ok()?;
    // The copy is aligned, which a section need not be.
    let own = object.section_by_name(".BTF")?.data().ok()?.to_vec();
    let own = Types::parse(&own)?;
    let names: HashSet<&[u8]> = own.searchable().map(|(_, name)| name).collect();

    let kernel = std::fs::read(KERNEL_TYPES).ok()?;
    let kernel = Types::parse(&kernel)?;
    let wanted = kernel.searchable().filter(|(_, name)| names.contains(name)).map(|(id, _)| id);
    Btf::parse(&Excerpt::of(&kernel, wanted)?.into_bytes(kernel.header), Endianness::default()).ok()
}

/// The kernel's `struct btf_header`. The offsets count from its end.
#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
struct Header {
    magic_and_version: u32,
    header_bytes: u32,
    types_offset: u32,
    types_bytes: u32,
    names_offset: u32,
    names_bytes: u32,
}

/// One type, as the words that describe it.
#[derive(Clone, Copy)]
struct Type<'a> {
    kind: BtfKind,
    words: &'a [u32],
}

impl<'a> Type<'a> {
    /// Takes the first type off some words.
    fn take(words: &mut &'a [u32]) -> Option<Self> {
        let info = *words.get(1)?;
        let kind = BtfKind::try_from((info >> 24) & 0x1f).ok()?;
        let entries = (info & 0xffff) as usize;
        let tail_words = match kind {
            BtfKind::Int | BtfKind::Var | BtfKind::DeclTag => 1,
            BtfKind::Array => 3,
            BtfKind::Enum | BtfKind::FuncProto => 2 * entries,
            BtfKind::Struct | BtfKind::Union | BtfKind::Enum64 | BtfKind::DataSec => 3 * entries,
            _ => 0,
        };
        Some(Self { kind, words: words.split_off(..HEAD_WORDS + tail_words)? })
    }
}

/// All the types of the kernel, or of an object.
struct Types<'a> {
    header: Header,
    /// The first has the number 1, since 0 is `void`.
    types: Vec<Type<'a>>,
    names: &'a [u8],
}

impl<'a> Types<'a> {
    fn parse(bytes: &'a [u8]) -> Option<Self> {
        let (header, _) = Header::read_from_prefix(bytes).ok()?;
        let body = bytes.get(header.header_bytes as usize..)?;
        let part = |offset: u32, length: u32| body.get(offset as usize..)?.get(..length as usize);
        let mut words = <[u32]>::ref_from_bytes(part(header.types_offset, header.types_bytes)?).ok()?;
        let mut types = Vec::new();
        while !words.is_empty() {
            types.push(Type::take(&mut words)?);
        }
        Some(Self { header, types, names: part(header.names_offset, header.names_bytes)? })
    }

    fn name_at(&self, offset: u32) -> Option<&'a CStr> {
        CStr::from_bytes_until_nul(self.names.get(offset as usize..)?).ok()
    }

    /// The number and name of each type that the loader may search for. A suffix such as `___before_5_14` is left off.
    fn searchable(&self) -> impl Iterator<Item = (u32, &'a [u8])> {
        use BtfKind::{Enum, Enum64, Struct, Typedef, Union};
        let candidates =
            (1..).zip(&self.types).filter(|(_, each)| matches!(each.kind, Struct | Union | Enum | Enum64 | Typedef));
        candidates.filter_map(|(id, each)| {
            let name = self.name_at(*each.words.first()?)?.to_bytes();
            let length = name.windows(3).position(|three| three == b"___").unwrap_or(name.len());
            (length > 0).then(|| (id, &name[..length]))
        })
    }
}

/// Some of the kernel's types, with all that they contain.
#[derive(Default)]
struct Excerpt {
    /// The kernel's number of each type in it, in their new order.
    kernel_ids: Vec<u32>,
    new_ids: HashMap<u32, u32>,
    words: Vec<u32>,
    names: Vec<u8>,
}

impl Excerpt {
    fn of(kernel: &Types<'_>, wanted: impl Iterator<Item = u32>) -> Option<Self> {
        // The empty name comes first.
        let mut excerpt = Self { names: vec![0], ..Self::default() };
        for id in wanted {
            excerpt.include(id);
        }
        // Copying a type includes its members' types, so the list grows meanwhile.
        let mut copied = 0;
        while let Some(id) = excerpt.kernel_ids.get(copied) {
            excerpt.copy(*kernel.types.get(*id as usize - 1)?, kernel)?;
            copied += 1;
        }
        Some(excerpt)
    }

    /// Gives a type's new number. If it had none, the type is queued to be copied.
    fn include(&mut self, kernel_id: u32) -> u32 {
        if kernel_id == 0 {
            return 0;
        }
        *self.new_ids.entry(kernel_id).or_insert_with(|| {
            self.kernel_ids.push(kernel_id);
            self.kernel_ids.len() as u32
        })
    }

    /// Copies a name, and gives its new offset.
    fn add_name(&mut self, offset: u32, kernel: &Types<'_>) -> Option<u32> {
        if offset == 0 {
            return Some(0);
        }
        let new_offset = self.names.len().try_into().ok()?;
        self.names.extend(kernel.name_at(offset)?.to_bytes_with_nul());
        Some(new_offset)
    }

    fn copy(&mut self, original: Type<'_>, kernel: &Types<'_>) -> Option<()> {
        let mut words = original.words.to_vec();
        let ([name, _, target], tail) = words.split_first_chunk_mut::<HEAD_WORDS>()?;
        *name = self.add_name(*name, kernel)?;
        match original.kind {
            BtfKind::Int | BtfKind::Float | BtfKind::Fwd => {}
            // A program follows a pointer by naming the type behind it, which is then wanted in its own right.
            BtfKind::Ptr => *target = 0,
            BtfKind::Typedef | BtfKind::Const | BtfKind::Volatile | BtfKind::Restrict | BtfKind::TypeTag => {
                *target = self.include(*target);
            }
            BtfKind::Array => {
                let [element, index, _length] = tail else { return None };
                (*element, *index) = (self.include(*element), self.include(*index));
            }
            BtfKind::Struct | BtfKind::Union => {
                for [name, member, _offset] in tail.as_chunks_mut().0 {
                    (*name, *member) = (self.add_name(*name, kernel)?, self.include(*member));
                }
            }
            BtfKind::Enum => {
                for [name, _value] in tail.as_chunks_mut().0 {
                    *name = self.add_name(*name, kernel)?;
                }
            }
            BtfKind::Enum64 => {
                for [name, _low, _high] in tail.as_chunks_mut().0 {
                    *name = self.add_name(*name, kernel)?;
                }
            }
            // No data contains a function or a variable.
            _ => return None,
        }
        self.words.extend(words);
        Some(())
    }

    fn into_bytes(self, kernel: Header) -> Vec<u8> {
        let types = self.words.as_bytes();
        let header = Header {
            header_bytes: size_of::<Header>() as u32,
            types_offset: 0,
            types_bytes: types.len() as u32,
            names_offset: types.len() as u32,
            names_bytes: self.names.len() as u32,
            ..kernel
        };
        [header.as_bytes(), types, &self.names].concat()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PROFILE: &[u8] = aya::include_bytes_aligned!(concat!(env!("OUT_DIR"), "/profile.o"));

    fn relocated_instructions(types: &Btf) -> Vec<String> {
        let mut object = aya_obj::Object::parse(PROFILE).unwrap();
        object.relocate_btf(types).unwrap();
        let instructions = object.functions.values().flat_map(|function| &function.instructions);
        instructions.map(|instruction| format!("{instruction:?}")).collect()
    }

    #[test]
    fn the_excerpt_gives_the_same_program_as_all_of_this_kernels_types() {
        let (excerpt, all) = (needed_by(PROFILE).unwrap(), Btf::from_sys_fs().unwrap());
        assert!(excerpt.to_bytes().len() < all.to_bytes().len() / 10);
        assert!(relocated_instructions(&excerpt) == relocated_instructions(&all));
    }

    #[test]
    fn types_that_are_cut_short_are_refused() {
        let bytes = needed_by(PROFILE).unwrap().to_bytes();
        assert!(Types::parse(&bytes).is_some());
        assert!((0..bytes.len()).step_by(101).all(|length| Types::parse(&bytes[..length]).is_none()));
    }
}
