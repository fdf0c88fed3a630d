//! The parts in a history's folder. Their names say all that is needed to choose among them.

use std::fs;
use std::io::{ErrorKind, Result};
use std::path::Path;

use super::encoding::{VERSION, decode};
use super::record::History;

/// One file of a history.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Part {
    /// Each part that is appended gets the next number, so that their order does not depend on the clock.
    pub first: u64,
    /// A part that was joined from others has the range of their numbers.
    pub last: u64,
    pub start_millis: u64,
    pub end_millis: u64,
    pub bytes: u64,
}

impl Part {
    /// Its file's name, as in `7-126.1798761600000-1798762200000.v1.json.gz`.
    pub fn name(&self) -> String {
        format!("{}-{}.{}-{}.v{VERSION}.json.gz", self.first, self.last, self.start_millis, self.end_millis)
    }

    fn named(name: &str) -> Option<Self> {
        let mut numbers = name.split(['-', '.']).map(str::parse);
        let mut next = || numbers.next()?.ok();
        let part = Self { first: next()?, last: next()?, start_millis: next()?, end_millis: next()?, bytes: 0 };
        (part.name() == name).then_some(part)
    }

    /// Reads it. `None` if it is damaged.
    pub fn read(&self, folder: &Path) -> Result<Option<History>> {
        match fs::read(folder.join(self.name())) {
            Ok(bytes) => Ok(decode(&bytes).ok()),
            // The disk cannot read it, and will not on another try.
            Err(error) if error.raw_os_error().is_some_and(|code| DAMAGE.contains(&code)) => Ok(None),
            Err(error) => Err(error),
        }
    }
}

/// Linux's `EIO`, `EBADMSG` and `EUCLEAN`, with which a disk or a filesystem reports damage.
const DAMAGE: [i32; 3] = [5, 74, 117];

/// The parts in a folder. Other files are none of its business.
pub struct Listing {
    /// Those that make up the history, oldest first.
    pub parts: Vec<Part>,
    /// Those that are also in a joined part, as a kill leaves them.
    pub superseded: Vec<Part>,
}

impl Listing {
    pub fn of(folder: &Path) -> Result<Self> {
        let mut all = Vec::new();
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            let Some(part) = entry.file_name().to_str().and_then(Part::named) else { continue };
            match entry.metadata() {
                Ok(file) if file.is_file() => all.push(Part { bytes: file.len(), ..part }),
                Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
                _ => {}
            }
        }
        all.sort_by_key(|part| (part.first, std::cmp::Reverse(part.last)));
        let mut listing = Self { parts: Vec::new(), superseded: Vec::new() };
        for part in all {
            let is_superseded = listing.parts.last().is_some_and(|before| part.last <= before.last);
            if is_superseded { &mut listing.superseded } else { &mut listing.parts }.push(part);
        }
        Ok(listing)
    }
}
