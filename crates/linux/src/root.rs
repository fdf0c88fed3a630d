//! Opens files as another process sees them, without following its links out of its root.

use std::fs::{File, Metadata};
use std::io::Read;
use std::os::fd::{AsRawFd, OwnedFd};

use rustix::fs::{Mode, OFlags, ResolveFlags, open, openat2};

const AS_PATH: OFlags = OFlags::PATH.union(OFlags::CLOEXEC);

/// A handle on a folder. Paths are resolved as if it were the root. It keeps its filesystem alive.
pub struct Folder(OwnedFd);

/// A file that was found and not yet opened for reading, which for a device or a pipe could have effects.
pub struct Located(File);

impl Folder {
    /// The root folder of a process.
    pub fn root_of(pid: u32) -> Option<Self> {
        open(format!("/proc/{pid}/root"), AS_PATH | OFlags::DIRECTORY, Mode::empty()).ok().map(Self)
    }

    /// A folder below this one.
    pub fn subfolder(&self, path: &str) -> Option<Self> {
        openat2(&self.0, path, AS_PATH | OFlags::DIRECTORY, Mode::empty(), ResolveFlags::IN_ROOT).ok().map(Self)
    }

    /// Finds a file of any type below this folder.
    pub fn locate(&self, path: &str) -> Option<Located> {
        let resolve = ResolveFlags::IN_ROOT | ResolveFlags::NO_MAGICLINKS;
        let descriptor = openat2(&self.0, path, AS_PATH, Mode::empty(), resolve).ok()?;
        Some(Located(descriptor.into()))
    }

    /// The type and times of a symbolic link below this folder, and not of its target.
    pub fn link_metadata(&self, path: &str) -> Option<Metadata> {
        let link = openat2(&self.0, path, AS_PATH | OFlags::NOFOLLOW, Mode::empty(), ResolveFlags::IN_ROOT).ok()?;
        File::from(link).metadata().ok()
    }

    /// Opens a regular file below this folder for reading.
    pub fn open(&self, path: &str) -> Option<File> {
        self.locate(path)?.open()
    }

    /// The first 128 KiB of a regular file below this folder, as text.
    pub fn read_text(&self, path: &str) -> Option<String> {
        const MAX_BYTES: u64 = 128 << 10;
        let mut bytes = Vec::new();
        self.open(path)?.take(MAX_BYTES).read_to_end(&mut bytes).ok()?;
        Some(String::from_utf8_lossy(&bytes).into_owned())
    }
}

impl Located {
    /// The target of one of the kernel's own links in `/proc`.
    pub(crate) fn through_link(link: &str) -> Option<Self> {
        Some(Self(open(link, AS_PATH, Mode::empty()).ok()?.into()))
    }

    /// The file's type, inode, size and times.
    pub fn metadata(&self) -> Option<Metadata> {
        self.0.metadata().ok()
    }

    /// Opens the file for reading, if it is a regular one. This does not wait, though its owner may hold a lease on it.
    pub fn open(&self) -> Option<File> {
        if !self.metadata()?.is_file() {
            return None;
        }
        let link = format!("/proc/self/fd/{}", self.0.as_raw_fd());
        Some(open(link, OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC, Mode::empty()).ok()?.into())
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn only_regular_files_inside_the_folder_are_opened() {
        let top = tempfile::tempdir().unwrap();
        let inside = top.path().join("inside");
        std::fs::create_dir(&inside).unwrap();
        std::fs::write(top.path().join("outside"), "").unwrap();
        std::fs::write(inside.join("file"), "").unwrap();
        symlink("/file", inside.join("absolute")).unwrap();
        symlink("../outside", inside.join("upwards")).unwrap();
        rustix::fs::mkfifoat(rustix::fs::CWD, inside.join("pipe"), Mode::RUSR).unwrap();

        let folder = Folder::root_of(std::process::id()).unwrap().subfolder(inside.to_str().unwrap()).unwrap();
        for (path, opens) in [("file", true), ("absolute", true), ("upwards", false), ("pipe", false), (".", false)] {
            assert_eq!(folder.open(path).is_some(), opens, "{path}");
            assert_eq!(folder.read_text(path).is_some(), opens, "{path}");
        }
    }
}
