//! Remembers what is in each file, so that an image's binaries are read once for all its containers.

use std::collections::HashMap;
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;

use super::binary::Binary;
use crate::root::Located;

/// An entry takes about 100 bytes.
const MAX_FILES: usize = 4096;
/// This bounds the time that one container can take, however many programs it runs.
const MAX_NEW_FILES_AT_ONCE: u32 = 48;

/// What is known of the files that were read. It holds none of them open.
#[derive(Default)]
pub struct FileCache {
    files: HashMap<FileId, Binary>,
    /// How many more files may be read for the present call of [`identify`](super::identify) or the like.
    allowance: u32,
}

/// Tells one file, and one state of it, from any other.
#[derive(PartialEq, Eq, Hash)]
struct FileId {
    inode: u64,
    length: u64,
    /// The time of the last change, in seconds and nanoseconds. Unlike the modification time, no program can set it.
    changed: (i64, i64),
    /// Each container's overlay shows the same file on another device. So the device counts only if the time is so
    /// round that it may be made up, as in a filesystem image.
    device: Option<u64>,
}

impl FileCache {
    pub(super) fn renew_allowance(&mut self) {
        self.allowance = MAX_NEW_FILES_AT_ONCE;
    }

    /// What is in a file. `None` if it cannot be read.
    pub(super) fn read(&mut self, file: &Located) -> Option<Binary> {
        let id = FileId::of(&file.metadata()?);
        if let Some(binary) = self.files.get(&id) {
            return Some(binary.clone());
        }
        self.allowance = self.allowance.checked_sub(1)?;
        let binary = Binary::read(file.open()?);
        if self.files.len() == MAX_FILES {
            self.files.clear();
        }
        self.files.insert(id, binary.clone());
        Some(binary)
    }
}

impl FileId {
    fn of(metadata: &Metadata) -> Self {
        Self {
            inode: metadata.ino(),
            length: metadata.len(),
            changed: (metadata.ctime(), metadata.ctime_nsec()),
            device: (metadata.ctime_nsec() == 0).then(|| metadata.dev()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_read_again_only_after_it_has_changed() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let located = Located::through_link(file.path().to_str().unwrap()).unwrap();
        let mut cache = FileCache { allowance: 1, ..FileCache::default() };
        assert!(cache.read(&located).is_some());
        assert!(cache.read(&located).is_some(), "the second look needs no allowance");
        std::fs::write(&file, "changed").unwrap();
        assert!(cache.read(&located).is_none());
        cache.renew_allowance();
        assert!(cache.read(&located).is_some());
    }
}
