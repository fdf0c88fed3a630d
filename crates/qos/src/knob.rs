//! The kinds of file that the guard writes, and how each is read and written.

mod schemata;
mod set;
mod value;

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use rustix::io::Errno;
use serde::{Deserialize, Serialize};

pub use self::schemata::Schemata;
pub use self::set::{Set, format_set, parse_set};
pub use self::value::{UNLIMITED, Value};

/// The texts that stand for a resctrl group's folder, which has no content of its own.
const PRESENT: &str = "present";
const ABSENT: &str = "absent";

/// A kind of file. The saved originals store these names, so add to them but never rename one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Knob {
    /// `cpu.cfs_quota_us`, or the first word of `cpu.max`.
    Quota,
    /// `cpu.cfs_period_us`.
    Period,
    /// Both words of `cpu.max`.
    Bandwidth,
    /// `cpuset.cpus`.
    Cpus,
    /// `cpu.idle`.
    Idle,
    /// `cpu.shares` or `cpu.weight`.
    Weight,
    /// `memory.min`.
    MemoryMin,
    /// `memory.low`.
    MemoryLow,
    /// `memory.high`.
    MemoryHigh,
    /// Any other file with one number.
    Number,
    /// Whether a resctrl group's folder exists: 1 or 0.
    Group,
    /// A resctrl group's shares of cache and bandwidth.
    Schemata,
    /// A resctrl group's threads. They are only added, and leave when the group goes.
    Tasks,
}

/// What a file holds.
#[derive(Clone, Debug)]
pub struct Content {
    /// The parsed value, for comparing.
    pub value: Value,
    /// The file's own spelling of it, for the audit and the saved originals.
    pub text: String,
}

impl Knob {
    /// Parses the text of a file of this kind.
    pub fn parse(self, text: &str) -> Option<Value> {
        let first_word = text.split(' ').next()?;
        match self {
            Self::Cpus | Self::Tasks => parse_set(text).map(Value::Set),
            Self::Schemata => Schemata::parse(text).map(Value::Schemata),
            Self::Bandwidth => {
                let (quota, period) = text.split_once(' ')?;
                Some(Value::Bandwidth { quota: Self::Quota.parse(quota)?.amount()?, period: period.parse().ok()? })
            }
            Self::Group => Some(Value::Amount(u64::from(first_word == PRESENT))),
            _ if matches!(first_word, "max" | "-1") => Some(Value::Amount(UNLIMITED)),
            _ => first_word.parse().ok().map(Value::Amount),
        }
    }

    /// Reads a file of this kind.
    pub fn read(self, path: &Path) -> io::Result<Content> {
        let mut text = match self {
            Self::Group => presence(fs::exists(path)?),
            _ => fs::read_to_string(path)?.trim().to_owned(),
        };
        let value = self.parse(&text).ok_or_else(|| io::Error::other(format!("it holds {text:?}")))?;
        // The kernel lists one thread on each line, which is too long for a record.
        if let (Self::Tasks, Value::Set(threads)) = (self, &value) {
            text = format_set(threads);
        }
        Ok(Content { value, text })
    }

    /// Spells a value as the file would, given the text that it holds at present.
    pub fn format(self, value: &Value, current: &str) -> String {
        match (self, value) {
            (Self::Group, _) => presence(*value == Value::Amount(1)),
            (Self::Quota, Value::Amount(quota)) => format_quota(*quota, current),
            (_, Value::Amount(UNLIMITED)) => "max".into(),
            (_, Value::Amount(amount)) => amount.to_string(),
            (_, Value::Bandwidth { quota: UNLIMITED, period }) => format!("max {period}"),
            (_, Value::Bandwidth { quota, period }) => format!("{quota} {period}"),
            (_, Value::Set(set)) => format_set(set),
            (_, Value::Schemata(schemata)) => schemata.format(),
        }
    }

    /// Writes a value to a file that holds the text `current`. Only the executor calls this.
    pub(crate) fn write(self, path: &Path, value: &Value, current: &str) -> io::Result<()> {
        match (self, value) {
            (Self::Group, Value::Amount(1)) => fs::create_dir(path),
            (Self::Group, _) => remove_group(path),
            (Self::Tasks, Value::Set(threads)) => add_threads(path, threads, current),
            _ => {
                let line = self.format(value, current) + "\n";
                File::options().write(true).truncate(true).open(path)?.write_all(line.as_bytes())
            }
        }
    }
}

fn presence(exists: bool) -> String {
    String::from(if exists { PRESENT } else { ABSENT })
}

/// Spells a quota. On v2 the file also holds the period, which is kept.
fn format_quota(quota: u64, current: &str) -> String {
    match (current.split_once(' '), quota) {
        (Some((_, period)), UNLIMITED) => format!("max {period}"),
        (Some((_, period)), _) => format!("{quota} {period}"),
        (None, UNLIMITED) => "-1".into(),
        (None, _) => quota.to_string(),
    }
}

fn remove_group(path: &Path) -> io::Result<()> {
    match fs::remove_dir(path) {
        // resctrl removes a group's files with it, but no other filesystem does.
        Err(error) if error.kind() == io::ErrorKind::DirectoryNotEmpty => fs::remove_dir_all(path),
        removed => removed,
    }
}

/// Adds the threads that a group lacks, one for each write. A thread that has ended meanwhile is no error.
fn add_threads(path: &Path, threads: &Set, current: &str) -> io::Result<()> {
    let mut file = File::options().append(true).open(path)?;
    let present = parse_set(current).unwrap_or_default();
    for id in threads.difference(&present) {
        match file.write_all(format!("{id}\n").as_bytes()) {
            Err(error) if Errno::from_io_error(&error) == Some(Errno::SRCH) => {}
            written => written?,
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_value_are_equal() {
        for (knob, a, b) in [
            (Knob::Quota, "-1", "max 100000"),
            (Knob::Quota, "20000", "20000 100000"),
            (Knob::Bandwidth, "-1 500000", "max 500000"),
            (Knob::Cpus, "0,1,2,5", "0-2,5"),
            (Knob::Schemata, "    L3:0=00f;1=7ff\n    MB:0= 30", "L3:0=f;1=7ff\nMB:0=30"),
        ] {
            assert_eq!(knob.format(&knob.parse(a).unwrap(), b), b);
        }
        assert_eq!([parse_set("2-1"), parse_set("0-4000000000"), parse_set("a")], [None, None, None]);
    }
}
