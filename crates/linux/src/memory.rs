//! Reads a process's memory.

use std::fs::File;
use std::os::unix::fs::FileExt;

/// A process's memory. It changes as it is read, and may hold anything.
pub struct Memory(File);

/// Takes a file's offsets for addresses.
impl From<File> for Memory {
    fn from(file: File) -> Self {
        Self(file)
    }
}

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

    /// The eight bytes at an offset in a structure, as a number.
    pub fn field(&self, structure: u64, offset: u32) -> Option<u64> {
        let mut bytes = [0; 8];
        self.0.read_exact_at(&mut bytes, structure.checked_add(offset.into())?).ok()?;
        Some(u64::from_ne_bytes(bytes))
    }
}
