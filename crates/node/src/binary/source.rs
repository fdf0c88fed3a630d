//! Bounded reads from a file that may be broken, or may change.

use std::fs::File;
use std::os::unix::fs::FileExt;

/// No table is read whole if it is larger.
const LARGEST_READ: u64 = 32 << 20;
const LONGEST_NAME: usize = 4096;

pub enum Source {
    /// With its length when it was opened.
    File(File, u64),
    Memory(Vec<u8>),
}

impl Source {
    pub fn of(file: File) -> Option<Self> {
        let length = file.metadata().ok()?.len();
        Some(Self::File(file, length))
    }

    pub fn file(&self) -> Option<&File> {
        if let Self::File(file, _) = self { Some(file) } else { None }
    }

    pub fn length(&self) -> u64 {
        match self {
            Self::File(_, length) => *length,
            Self::Memory(bytes) => bytes.len() as u64,
        }
    }

    /// All of it or nothing.
    pub fn read(&self, offset: u64, length: u64) -> Option<Vec<u8>> {
        let end = offset.checked_add(length).filter(|end| length <= LARGEST_READ && *end <= self.length())?;
        match self {
            Self::File(file, _) => {
                let mut bytes = vec![0; length as usize];
                file.read_exact_at(&mut bytes, offset).ok().map(|()| bytes)
            }
            Self::Memory(bytes) => bytes.get(offset as usize..end as usize).map(Into::into),
        }
    }

    /// As much as there is.
    pub fn read_some(&self, offset: u64, most: usize) -> Vec<u8> {
        self.read(offset, self.length().saturating_sub(offset).min(most as u64)).unwrap_or_default()
    }

    pub fn word(&self, offset: u64) -> Option<u64> {
        crate::bytes_at(&self.read(offset, 8)?, 0).map(u64::from_le_bytes)
    }

    pub fn half_word(&self, offset: u64) -> Option<u32> {
        crate::bytes_at(&self.read(offset, 4)?, 0).map(u32::from_le_bytes)
    }

    /// Up to a zero. A longer one is cut.
    pub fn text(&self, offset: u64) -> Option<String> {
        let short = Some(self.read_some(offset, 256)).filter(|bytes| bytes.contains(&0));
        Some(crate::c_text(&short.unwrap_or_else(|| self.read_some(offset, LONGEST_NAME))))
            .filter(|text| !text.is_empty())
    }
}
