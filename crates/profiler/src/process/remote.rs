//! Reads the memory of a sampled process, for the handling of one sample.

use std::cell::{Cell, LazyCell, RefCell};
use std::collections::HashMap;

use binnacle_linux::memory::Memory;

use crate::bytes::c_text;

/// Memory is read in aligned blocks of this size, since neighbouring fields are mostly wanted together.
const BLOCK_BYTES: usize = 512;
/// What one sample may cause to be read. This bounds every walk over a process's data, however that is linked.
const MAX_READS: u32 = 1 << 20;
const MAX_BLOCKS: usize = 8192;
const MAX_BYTES: usize = 64 << 20;
/// No address in user space is as large. So offsets can be added to a pointer, and cannot overflow.
const ADDRESS_LIMIT: u64 = 1 << 56;

type Read = dyn Fn(u64, usize) -> Option<Vec<u8>>;

/// A process's memory. It may hold anything, and each block stays as it was when it was first read.
pub struct Remote {
    read: Box<Read>,
    blocks: RefCell<HashMap<u64, Option<Vec<u8>>>>,
    reads: Cell<u32>,
    long_bytes: Cell<usize>,
}

/// A word as a pointer, unless it is null or lies outside user space.
pub fn as_pointer(word: u64) -> Option<u64> {
    (1..ADDRESS_LIMIT).contains(&word).then_some(word)
}

impl Remote {
    /// The memory of a thread's process. It is opened only when it is first read.
    pub fn of(pid: u32, tid: u32) -> Self {
        // A process whose first thread has ended can be read only through another.
        let memory = LazyCell::new(move || Memory::of(tid).or_else(|| Memory::of(pid)));
        Self::reading(move |address, length| memory.as_ref()?.read(address, length))
    }

    /// The memory that a function reads, which gives so many bytes at an address.
    pub fn reading(read: impl Fn(u64, usize) -> Option<Vec<u8>> + 'static) -> Self {
        Self { read: Box::new(read), blocks: RefCell::default(), reads: 0.into(), long_bytes: 0.into() }
    }

    /// Fills a short buffer from the blocks.
    fn fill(&self, mut address: u64, mut buffer: &mut [u8]) -> Option<()> {
        self.reads.set(Some(self.reads.get() + 1).filter(|reads| *reads <= MAX_READS)?);
        let mut blocks = self.blocks.borrow_mut();
        while !buffer.is_empty() && address < ADDRESS_LIMIT {
            let within = address as usize % BLOCK_BYTES;
            let start = address - within as u64;
            if blocks.len() >= MAX_BLOCKS && !blocks.contains_key(&start) {
                return None;
            }
            let block = blocks.entry(start).or_insert_with(|| (self.read)(start, BLOCK_BYTES)).as_ref()?;
            let (part, rest) = buffer.split_at_mut(buffer.len().min(BLOCK_BYTES - within));
            part.copy_from_slice(&block[within..][..part.len()]);
            (address, buffer) = (start + BLOCK_BYTES as u64, rest);
        }
        buffer.is_empty().then_some(())
    }

    fn array<const N: usize>(&self, address: u64) -> Option<[u8; N]> {
        let mut bytes = [0; N];
        self.fill(address, &mut bytes).map(|()| bytes)
    }

    /// The bytes at an address: all of them, or `None`.
    pub fn bytes(&self, address: u64, length: usize) -> Option<Vec<u8>> {
        if length > BLOCK_BYTES {
            self.long_bytes.set(self.long_bytes.get().checked_add(length).filter(|total| *total <= MAX_BYTES)?);
            return (self.read)(address, length);
        }
        let mut bytes = vec![0; length];
        self.fill(address, &mut bytes).map(|()| bytes)
    }

    /// The byte at an address.
    pub fn u8(&self, address: u64) -> Option<u8> {
        self.array(address).map(u8::from_le_bytes)
    }

    /// The number in two bytes at an address.
    pub fn u16(&self, address: u64) -> Option<u16> {
        self.array(address).map(u16::from_le_bytes)
    }

    /// The number in four bytes at an address.
    pub fn u32(&self, address: u64) -> Option<u32> {
        self.array(address).map(u32::from_le_bytes)
    }

    /// The signed number in four bytes at an address.
    pub fn i32(&self, address: u64) -> Option<i32> {
        self.array(address).map(i32::from_le_bytes)
    }

    /// The number in eight bytes at an address.
    pub fn word(&self, address: u64) -> Option<u64> {
        self.array(address).map(u64::from_le_bytes)
    }

    /// The word at some distance from an address, as the BPF program reads it: 0 if it cannot be read.
    pub fn field(&self, address: u64, offset: impl Into<u64>) -> u64 {
        self.word(address.wrapping_add(offset.into())).unwrap_or(0)
    }

    /// The pointer at an address. `None` if it is null, or cannot be one.
    pub fn pointer(&self, address: u64) -> Option<u64> {
        as_pointer(self.word(address)?)
    }

    /// UTF-8 of a known length, as a name. A very long one is cut.
    pub fn text(&self, address: u64, length: u64) -> Option<String> {
        const MAX_TEXT_BYTES: u64 = 1024;
        Some(String::from_utf8_lossy(&self.bytes(address, length.min(MAX_TEXT_BYTES) as usize)?).into())
    }

    /// UTF-8 that a zero ends, as a name. A very long one is cut.
    pub fn c_text(&self, address: u64) -> Option<String> {
        // The text may end just before memory that cannot be read, so the second block is touched only if need be.
        let first = BLOCK_BYTES - address as usize % BLOCK_BYTES;
        let mut bytes = self.bytes(address, first)?;
        if !bytes.contains(&0) {
            bytes.extend(self.bytes(address + first as u64, BLOCK_BYTES)?);
        }
        Some(c_text(&bytes))
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use super::*;

    /// 64 KiB of zeros, with some bytes at some addresses.
    pub(crate) fn remote_with(contents: &[(u64, &[u8])]) -> Remote {
        let mut memory = vec![0; 1 << 16];
        for (address, bytes) in contents {
            memory[*address as usize..][..bytes.len()].copy_from_slice(bytes);
        }
        Remote::reading(move |address, length| Some(memory.get(address as usize..)?.get(..length)?.into()))
    }

    #[test]
    fn a_read_may_cross_blocks_and_gives_nothing_past_the_end() {
        let memory = remote_with(&[(510, b"across\0"), (65530, b"last\0")]);
        assert_eq!([510, 65530].map(|address| memory.c_text(address).unwrap()), ["across", "last"]);
        assert_eq!([65532, u64::MAX].map(|address| memory.word(address)), [None; 2]);
    }

    #[test]
    fn a_walk_in_a_circle_comes_to_an_end() {
        let memory = remote_with(&[(8, &8u64.to_le_bytes())]);
        assert_eq!(std::iter::successors(Some(8), |address| memory.pointer(*address)).count(), MAX_READS as usize + 1);
    }
}
