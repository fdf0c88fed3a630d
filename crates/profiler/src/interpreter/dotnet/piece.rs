//! The entries in which .NET lists the pieces of its code. A method has one piece, and one more for each exception handler.

use std::ops::Range;

use crate::arch::IS_ARM64;
use crate::process::Remote;

/// An entry has the piece's start, on x86-64 its end, and its unwind data. Each is a distance from some base.
pub const ENTRY_BYTES: u64 = if IS_ARM64 { 8 } else { 12 };

/// The distances from `base` that the piece with an entry covers.
pub fn extent(entry: u64, base: u64, memory: &Remote) -> Option<Range<u64>> {
    let (start, second) = (u64::from(memory.u32(entry)?), u64::from(memory.u32(entry + 4)?));
    if !IS_ARM64 {
        return Some(start..second);
    }
    // The unwind data starts with the number of instructions.
    Some(start..start + 4 * u64::from(memory.u32(base + second)? & 0x3_ffff))
}
