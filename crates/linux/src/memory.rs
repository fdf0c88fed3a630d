//! Reads a process's memory.

use std::fs::File;
use std::os::unix::fs::FileExt;

/// A process's memory. It changes as it is read, and may hold anything.
pub struct Memory(File);

impl Memory {
    /// Opens the memory of a process, which needs the right to trace it.
    pub fn of(pid: u32) -> Option<Self> {
        File::open(format!("/proc/{pid}/mem")).ok().map(Self)
    }

    /// The bytes at an address: all of them, or `None`. The caller bounds the length.
    pub fn read(&self, address: u64, length: usize) -> Option<Vec<u8>> {
        let mut bytes = vec![0; length];
        self.0.read_exact_at(&mut bytes, address).ok()?;
        Some(bytes)
    }
}
