//! A process's mappings, from `/proc/PID/maps`.
//!
//! A process chooses how many mappings it has and how long their paths are, so the file is read with a bound. Its lines
//! are parsed in place, since a short-lived process may have microseconds left.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::ops::Range;
use std::os::unix::fs::MetadataExt;

use crate::root::{Folder, Located};

const MAX_BYTES: u64 = 16 << 20;

/// The text of `/proc/PID/maps` at one moment.
pub struct Maps(String);

/// One line of `/proc/PID/maps`.
#[derive(Debug, PartialEq, Eq)]
pub struct Mapping<'a> {
    /// Its addresses in the process.
    pub range: Range<u64>,
    /// Whether it may be run.
    pub is_executable: bool,
    /// Whether it may be written.
    pub is_writable: bool,
    /// The offset in the file at which it starts.
    pub offset: u64,
    /// The file's device, as in `fe:01`.
    pub device: &'a str,
    /// The file's inode, or 0 if there is no file.
    pub inode: u64,
    /// The file's path, a name such as `[vdso]`, or nothing.
    pub path: &'a str,
}

impl From<String> for Maps {
    fn from(text: String) -> Self {
        Self(text)
    }
}

impl Maps {
    /// Reads the mappings of a process or a thread. `None` if it has none, as when it has ended.
    pub fn read(pid: u32) -> Option<Self> {
        let mut bytes = Vec::with_capacity(8192);
        File::open(format!("/proc/{pid}/maps")).ok()?.take(MAX_BYTES).read_to_end(&mut bytes).ok()?;
        if bytes.is_empty() {
            return None;
        }
        let text = String::from_utf8(bytes).unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into());
        Some(Self(text))
    }

    /// Reads only the executable mappings of files, which takes little memory however many others there are.
    pub fn read_executable_files(pid: u32) -> Option<Self> {
        const MAX_KEPT_BYTES: usize = 512 << 10;
        let file = BufReader::new(File::open(format!("/proc/{pid}/maps")).ok()?.take(MAX_BYTES));
        let mut kept = String::new();
        for line in file.split(b'\n').map_while(Result::ok) {
            let line = String::from_utf8_lossy(&line);
            let is_of_file = parse_if_executable(&line).is_some_and(|mapping| mapping.inode != 0);
            if is_of_file && kept.len() + line.len() < MAX_KEPT_BYTES {
                kept.extend([&line, "\n"]);
            }
        }
        (!kept.is_empty()).then_some(Self(kept))
    }

    /// All mappings, by rising address.
    pub fn all(&self) -> impl Iterator<Item = Mapping<'_>> {
        self.0.lines().filter_map(parse)
    }

    /// The executable mappings, by rising address.
    pub fn executable(&self) -> impl Iterator<Item = Mapping<'_>> {
        self.0.lines().filter_map(parse_if_executable)
    }
}

/// Whether a process or thread has a file mapped at exactly these addresses, and that is not the one that it had there.
///
/// `inode` gives that of the earlier file. It is needed only if the path is the same.
pub fn is_other_file(pid: u32, range: &Range<u64>, path: &str, inode: impl FnOnce() -> Option<u64>) -> bool {
    let link = link_to(pid, range);
    let Ok(target) = std::fs::read_link(&link) else { return false };
    // Following the link needs a capability that reading it does not.
    let has_other_inode = || std::fs::metadata(&link).is_ok_and(|now| inode().is_some_and(|inode| inode != now.ino()));
    target.to_string_lossy().trim_end_matches(" (deleted)") != path || has_other_inode()
}

fn link_to(pid: u32, range: &Range<u64>) -> String {
    format!("/proc/{pid}/map_files/{:x}-{:x}", range.start, range.end)
}

fn parse_if_executable(line: &str) -> Option<Mapping<'_>> {
    parse(line).filter(|mapping| mapping.is_executable)
}

fn parse(line: &str) -> Option<Mapping<'_>> {
    let mut fields = line.splitn(6, ' ');
    let (start, end) = fields.next()?.split_once('-')?;
    let permissions = fields.next()?;
    let hex = |text| u64::from_str_radix(text, 16).ok();
    Some(Mapping {
        range: hex(start)?..hex(end)?,
        is_executable: permissions.contains('x'),
        is_writable: permissions.contains('w'),
        offset: hex(fields.next()?)?,
        device: fields.next()?,
        inode: fields.next()?.parse().ok()?,
        path: fields.next().unwrap_or_default().trim_start().trim_end_matches(" (deleted)"),
    })
}

impl Mapping<'_> {
    /// Whether this is the library that the kernel maps into every process.
    pub fn is_vdso(&self) -> bool {
        self.inode == 0 && self.path == "[vdso]"
    }

    /// Finds the file that process `pid` has mapped here.
    pub fn locate(&self, pid: u32) -> Option<Located> {
        // This link reaches a deleted file and any mount namespace, but needs a capability.
        Located::through_link(&link_to(pid, &self.range)).or_else(|| self.locate_by_name(pid))
    }

    /// A name may lead to another file by now, so the inode must match.
    fn locate_by_name(&self, pid: u32) -> Option<Located> {
        let has_inode = |file: &Located| file.metadata().is_some_and(|metadata| metadata.ino() == self.inode);
        let in_root_of = |pid| Folder::root_of(pid)?.locate(self.path).filter(has_inode);
        let as_executable = || Located::through_link(&format!("/proc/{pid}/exe")).filter(has_inode);
        in_root_of(pid).or_else(as_executable).or_else(|| in_root_of(std::process::id()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_executable_mappings_are_given() {
        let lines = [
            "1000-2000 r--p 00000000 fe:01 7    /bin/app",
            "2000-3000 r-xp 00001000 fe:01 7    /my apps/app (deleted)",
            "4000-5000 rwxp 00000000 00:00 0",
            "6000-7000 r-xp 0000",
        ];
        let maps = Maps(lines.join("\n"));
        let expected = [
            Mapping {
                range: 0x2000..0x3000,
                is_executable: true,
                is_writable: false,
                offset: 0x1000,
                device: "fe:01",
                inode: 7,
                path: "/my apps/app",
            },
            Mapping {
                range: 0x4000..0x5000,
                is_executable: true,
                is_writable: true,
                offset: 0,
                device: "00:00",
                inode: 0,
                path: "",
            },
        ];
        assert_eq!(Vec::from_iter(maps.executable()), expected);
    }
}
