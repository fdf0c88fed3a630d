//! Bounded reads from a file that may be broken, or may change.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::bytes;

/// No table is read whole if it is larger.
pub(super) const MAX_READ_BYTES: u64 = 32 << 20;
const USUAL_TEXT_BYTES: usize = 256;
const MAX_TEXT_BYTES: usize = 4096;

/// The bytes of a binary.
pub enum Source {
    /// A file, which can be closed and opened again.
    File {
        /// The open file, or `None` while it is closed.
        descriptor: Mutex<Option<Arc<File>>>,
        /// Its length when it was first opened.
        length: u64,
    },
    /// A copy in memory.
    Memory(Vec<u8>),
}

impl Source {
    /// The source for an open file.
    pub fn of(file: File) -> Option<Self> {
        let length = file.metadata().ok()?.len();
        Some(Self::File { descriptor: Mutex::new(Some(file.into())), length })
    }

    /// The file, if there is one and it is open.
    pub fn file(&self) -> Option<Arc<File>> {
        if let Self::File { descriptor, .. } = self { descriptor.lock().clone() } else { None }
    }

    /// Takes the descriptor if `may_close` agrees. Nobody can find the file open and rely on that in between.
    pub(super) fn close_if(&self, may_close: impl FnOnce() -> bool) -> Option<Arc<File>> {
        if let Self::File { descriptor, .. } = self { descriptor.lock().take_if(|_| may_close()) } else { None }
    }

    /// Gives a closed source a new descriptor of the same file.
    pub(super) fn reopen(&self, file: File) {
        if let Self::File { descriptor, .. } = self {
            *descriptor.lock() = Some(file.into());
        }
    }

    /// The number of bytes.
    pub fn length(&self) -> u64 {
        match self {
            Self::File { length, .. } => *length,
            Self::Memory(bytes) => bytes.len() as u64,
        }
    }

    /// The bytes at an offset: all of them, or `None`.
    pub fn read(&self, offset: u64, length: u64) -> Option<Vec<u8>> {
        let end = offset.checked_add(length)?;
        if length > MAX_READ_BYTES || end > self.length() {
            return None;
        }
        match self {
            Self::File { .. } => {
                let mut bytes = vec![0; length as usize];
                self.file()?.read_exact_at(&mut bytes, offset).ok()?;
                Some(bytes)
            }
            Self::Memory(bytes) => bytes.get(offset as usize..end as usize).map(Into::into),
        }
    }

    /// The bytes at an offset, or fewer if the file ends before.
    pub fn read_up_to(&self, offset: u64, length: usize) -> Vec<u8> {
        let left = self.length().saturating_sub(offset);
        self.read(offset, left.min(length as u64)).unwrap_or_default()
    }

    /// The little-endian number at an offset.
    pub fn u64_at(&self, offset: u64) -> Option<u64> {
        bytes::u64_at(&self.read(offset, 8)?, 0)
    }

    /// The little-endian number at an offset.
    pub fn u32_at(&self, offset: u64) -> Option<u32> {
        bytes::u32_at(&self.read(offset, 4)?, 0)
    }

    /// The text from an offset up to a zero, unless it is empty. A very long one is cut.
    pub fn text_at(&self, offset: u64) -> Option<String> {
        let mut start = self.read_up_to(offset, USUAL_TEXT_BYTES);
        if !start.contains(&0) {
            start = self.read_up_to(offset, MAX_TEXT_BYTES);
        }
        Some(bytes::c_text(&start)).filter(|text| !text.is_empty())
    }
}
