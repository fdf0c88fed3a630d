//! Finds the blob of generated code at an address. The format is that of `memory/heap.hpp`.

use std::ops::Range;

use super::layout::Layout;
use super::tables::Tables;
use crate::arch::WORD;
use crate::process::Remote;

const MAX_HEAPS: u32 = 8;
/// In a heap's map, this marks a segment that is in no block.
const FREE: u8 = 0xff;
const MAX_HOPS: usize = 4096;

/// One range of memory for code. Its map has a byte for each segment, which says how far back to go for the block's start.
struct Heap {
    memory: Range<u64>,
    map: u64,
    segment_bits: u32,
}

/// Where a process has its generated code.
pub struct CodeCache {
    heaps: Vec<Heap>,
    block_header_bytes: u64,
    /// The interpreter, which is generated too.
    pub interpreter: Range<u64>,
    /// Where Java code returns to when it was called from C++.
    pub call_stub_return: u64,
}

/// A compiled method or a set of stubs.
pub struct Blob {
    pub address: u64,
    pub name: String,
    /// The address of its first instruction.
    pub code: u64,
    /// The size of its frame with the return address, or 0 if it states none.
    pub frame_bytes: u64,
    /// The address from which that frame is built.
    pub frame_complete: u64,
}

impl Blob {
    /// Whether it is a compiled method, or the wrapper of one in C.
    pub fn is_method(&self) -> bool {
        self.name.ends_with("nmethod")
    }
}

impl Heap {
    fn read(address: u64, tables: &Tables, memory: &Remote) -> Option<Self> {
        let bound = |space, end| memory.pointer(address + tables.field(space)? + tables.field(end)?);
        Some(Self {
            memory: bound("CodeHeap::_memory", "VirtualSpace::_low_boundary")?
                ..bound("CodeHeap::_memory", "VirtualSpace::_high_boundary")?,
            map: bound("CodeHeap::_segmap", "VirtualSpace::_low_boundary")?,
            segment_bits: memory
                .u32(address + tables.field("CodeHeap::_log2_segment_size")?)
                .filter(|bits| *bits < 32)?,
        })
    }

    fn block_at(&self, address: u64, memory: &Remote) -> Option<u64> {
        let mut segment = (address - self.memory.start) >> self.segment_bits;
        for _ in 0..MAX_HOPS {
            match memory.u8(self.map + segment)? {
                0 => return Some(self.memory.start + (segment << self.segment_bits)),
                FREE => return None,
                back => segment = segment.checked_sub(back.into())?,
            }
        }
        None
    }
}

impl CodeCache {
    /// Reads the bounds, which never change. `None` until HotSpot has generated its interpreter.
    pub fn read(tables: &Tables, memory: &Remote) -> Option<Self> {
        let global = |name| memory.pointer(tables.field(name)?);
        let addresses = match global("CodeCache::_heaps") {
            None => vec![global("CodeCache::_heap")?],
            // A growable array starts with its length.
            Some(list) => {
                let items = memory.pointer(list + tables.field("GrowableArray<int>::_data")?)?;
                let item = |index| memory.pointer(items + u64::from(index) * WORD);
                (0..memory.u32(list)?.min(MAX_HEAPS)).map(item).collect::<Option<_>>()?
            }
        };
        let queue = global("AbstractInterpreter::_code")?;
        let start = memory.pointer(queue + tables.field("StubQueue::_stub_buffer")?)?;
        // The buffer is cut to size once the interpreter is complete. That is before the first thread is registered.
        memory.u32(tables.field("Threads::_number_of_threads")?).filter(|threads| *threads > 0)?;
        Some(Self {
            heaps: addresses.into_iter().map(|heap| Heap::read(heap, tables, memory)).collect::<Option<_>>()?,
            block_header_bytes: tables.size("HeapBlock")?,
            interpreter: start..start + u64::from(memory.u32(queue + tables.field("StubQueue::_buffer_limit")?)?),
            call_stub_return: global("StubRoutines::_call_stub_return_address")?,
        })
    }

    /// Whether an address is in one of the heaps.
    pub fn contains(&self, address: u64) -> bool {
        self.heaps.iter().any(|heap| heap.memory.contains(&address))
    }

    /// The blob that holds an address.
    pub fn blob_at(&self, address: u64, layout: &Layout, memory: &Remote) -> Option<Blob> {
        let heap = self.heaps.iter().find(|heap| heap.memory.contains(&address))?;
        let blob = heap.block_at(address, memory)? + self.block_header_bytes;
        let layout = &layout.blob;
        let code = layout.code.of(blob, memory)?;
        // This field has two bytes or four, and is -1 if the frame is never complete.
        let complete = memory.u16(blob + layout.frame_complete)?.cast_signed().max(0);
        Some(Blob {
            address: blob,
            name: memory.c_text(memory.pointer(blob + layout.name)?)?,
            code,
            frame_bytes: u64::try_from(memory.i32(blob + layout.frame_words)?).unwrap_or(0) * WORD,
            frame_complete: code + u64::from(complete.cast_unsigned()),
        })
    }
}
