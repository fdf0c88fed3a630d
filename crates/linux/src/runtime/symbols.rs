//! Looks up an exported symbol as the dynamic loader does, by its hash. Stripping a file leaves these symbols.
//!
//! A lookup reads a few words, where the tables of Node.js take 7 MB.

use object::elf::{Sym32, Sym64, gnu_hash, hash};
use object::read::elf::Sym;
use object::{Endianness, pod};

use super::elf::{Elf, is_c_string};

/// Linkers aim at a few symbols for each bucket. A hostile file's chain may be a circle.
const MAX_CHAIN: u64 = 256;

/// The address of a symbol that a file defines and exports.
pub fn exported(elf: &Elf, name: &str) -> Option<u64> {
    match elf.section(".gnu.hash") {
        Some(table) => in_gnu_table(elf, table.start, name),
        None => in_system_v_table(elf, elf.section(".hash")?.start, name),
    }
}

/// The table has a header of four words, a Bloom filter, the buckets, and a hash for each exported symbol.
fn in_gnu_table(elf: &Elf, table: u64, name: &str) -> Option<u64> {
    let word = |index| word_of_table(elf, table, index);
    let (bucket_count, first_symbol, filter_size) = (word(0)?, word(1)?, word(2)?);
    let buckets = 4 + filter_size * if elf.is_64_bit { 2 } else { 1 };
    let first_in_bucket = word(buckets + u64::from(gnu_hash(name.as_bytes())).checked_rem(bucket_count)?)?;
    for index in first_in_bucket..first_in_bucket + MAX_CHAIN {
        let is_last = word(buckets + bucket_count + index.checked_sub(first_symbol)?)? & 1 == 1;
        let address = address_if_named(elf, index, name);
        if address.is_some() || is_last {
            return address;
        }
    }
    None
}

/// The table has a header of two words, the buckets, and for each symbol the next one of its bucket.
fn in_system_v_table(elf: &Elf, table: u64, name: &str) -> Option<u64> {
    let word = |index| word_of_table(elf, table, index);
    let bucket_count = word(0)?;
    let first_in_bucket = word(2 + u64::from(hash(name.as_bytes())).checked_rem(bucket_count)?);
    let chain = std::iter::successors(first_in_bucket, |index| word(2 + bucket_count + index));
    chain.take_while(|index| *index != 0).take(MAX_CHAIN as usize).find_map(|index| address_if_named(elf, index, name))
}

/// The file is one that runs here, so it has this machine's byte order.
fn word_of_table(elf: &Elf, table: u64, index: u64) -> Option<u64> {
    let bytes = elf.reader.read(table.checked_add(4 * index)?, 4)?;
    Some(u32::from_ne_bytes(*bytes.first_chunk()?).into())
}

fn address_if_named(elf: &Elf, index: u64, name: &str) -> Option<u64> {
    if elf.is_64_bit {
        read_symbol::<Sym64<Endianness>>(elf, index, name)
    } else {
        read_symbol::<Sym32<Endianness>>(elf, index, name)
    }
}

fn read_symbol<S: Sym<Endian = Endianness>>(elf: &Elf, index: u64, name: &str) -> Option<u64> {
    let (size, endian) = (size_of::<S>() as u64, Endianness::default());
    let bytes = elf.reader.read(elf.section(".dynsym")?.start.checked_add(index * size)?, size)?;
    let (symbol, _) = pod::from_bytes::<S>(&bytes).ok()?;
    let name_offset = elf.section(".dynstr")?.start.checked_add(symbol.st_name(endian).into())?;
    let is_named = is_c_string(&elf.reader.read(name_offset, name.len() as u64 + 1)?, name);
    (is_named && !symbol.is_undefined(endian)).then(|| symbol.st_value(endian).into())
}
