//! Bounded reads from a file that may be broken, or may change.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::sync::{Arc, Mutex};

use crate::lock;

/// No table is read whole if it is larger.
const LARGEST_READ: u64 = 32 << 20;
const LONGEST_NAME: usize = 4096;

pub enum Source {
    File {
        /// `None` while it is closed.
        descriptor: Mutex<Option<Arc<File>>>,
        /// When it was first opened.
        length: u64,
    },
    Memory(Vec<u8>),
}

impl Source {
    pub fn of(file: File) -> Option<Self> {
        let length = file.metadata().ok()?.len();
        Some(Self::File { descriptor: Some(file.into()).into(), length })
    }

    /// The file, if there is one and it is open.
    pub fn file(&self) -> Option<Arc<File>> {
        if let Self::File { descriptor, .. } = self { lock(descriptor).clone() } else { None }
    }

    /// Takes the descriptor if `may_close` agrees. Nobody can find the file open and rely on that in between.
    pub(super) fn close_if(&self, may_close: impl FnOnce() -> bool) -> Option<Arc<File>> {
        if let Self::File { descriptor, .. } = self { lock(descriptor).take_if(|_| may_close()) } else { None }
    }

    /// Gives a closed source a new descriptor of the same file.
    pub(super) fn reopen(&self, file: File) {
        if let Self::File { descriptor, .. } = self {
            *lock(descriptor) = Some(file.into());
        }
    }

    pub fn length(&self) -> u64 {
        match self {
            Self::File { length, .. } => *length,
            Self::Memory(bytes) => bytes.len() as u64,
        }
    }

    /// All of it or nothing.
    pub fn read(&self, offset: u64, length: u64) -> Option<Vec<u8>> {
        let end = offset.checked_add(length).filter(|end| length <= LARGEST_READ && *end <= self.length())?;
        match self {
            Self::File { .. } => {
                let mut bytes = vec![0; length as usize];
                self.file()?.read_exact_at(&mut bytes, offset).ok().map(|()| bytes)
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
