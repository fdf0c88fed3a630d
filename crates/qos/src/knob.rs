//! The kinds of file that are written, and their values. Values are compared parsed, never as text.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use serde::{Deserialize, Serialize};

pub const UNLIMITED: u64 = u64::MAX;
const MOST_IN_RANGE: u32 = 1 << 16;

pub type Set = BTreeSet<u32>;

/// Saved originals name these: add, never rename.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Knob {
    /// `cpu.cfs_quota_us`, or the first word of `cpu.max`.
    Quota,
    Cpus,
    Idle,
    /// `cpu.shares` or `cpu.weight`. It is only ever restored, since the kernel resets it with `cpu.idle`.
    Weight,
    MemoryMin,
    MemoryLow,
    MemoryHigh,
    /// Any other file with one number.
    Number,
    /// Whether a resctrl group's folder exists.
    Group,
    Schemata,
    /// A resctrl group's threads. They are only added, and leave when the group goes.
    Tasks,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Value {
    Amount(u64),
    Set(Set),
    /// By resource and domain.
    Schemata(BTreeMap<(String, String), u64>),
}

/// As in `0-2,5`, or with line breaks between.
pub fn parse_set(text: &str) -> Option<Set> {
    let mut set = Set::new();
    for item in text.split([',', '\n']).map(str::trim).filter(|item| !item.is_empty()) {
        let (first, last) = item.split_once('-').unwrap_or((item, item));
        let (first, last): (u32, u32) = (first.parse().ok()?, last.parse().ok()?);
        set.extend((last.checked_sub(first)? < MOST_IN_RANGE).then_some(first..=last)?);
    }
    Some(set)
}

pub fn format_set(set: &Set) -> String {
    let items = Vec::from_iter(set);
    let range = |run: &[&u32]| if let [first, .., last] = run { format!("{first}-{last}") } else { run[0].to_string() };
    items.chunk_by(|a, b| **a + 1 == **b).map(range).collect::<Vec<_>>().join(",")
}

fn is_mask(resource: &str) -> bool {
    resource.starts_with('L')
}

fn parse_schemata(text: &str) -> Option<Value> {
    let mut all = BTreeMap::new();
    for (resource, domains) in text.lines().filter_map(|line| line.trim().split_once(':')) {
        for domain in domains.split(';') {
            let (id, amount) = domain.split_once('=')?;
            all.insert(
                (resource.into(), id.trim().into()),
                u64::from_str_radix(amount.trim(), if is_mask(resource) { 16 } else { 10 }).ok()?,
            );
        }
    }
    Some(Value::Schemata(all))
}

impl Knob {
    pub fn parse(self, text: &str) -> Option<Value> {
        match (self, text.split(' ').next()?) {
            (Self::Cpus | Self::Tasks, _) => parse_set(text).map(Value::Set),
            (Self::Schemata, _) => parse_schemata(text),
            (Self::Group, word) => Some(Value::Amount((word == "present").into())),
            (_, "max" | "-1") => Some(Value::Amount(UNLIMITED)),
            (_, word) => word.parse().ok().map(Value::Amount),
        }
    }

    pub fn read(self, path: &Path) -> io::Result<(Value, String)> {
        let text = match self {
            Self::Group => if fs::exists(path)? { "present" } else { "absent" }.into(),
            _ => fs::read_to_string(path)?.trim().to_owned(),
        };
        let value = self.parse(&text).ok_or_else(|| io::Error::other(format!("it holds {text:?}")))?;
        Ok(match &value {
            Value::Set(set) if self == Self::Tasks => (value.clone(), format_set(set)),
            _ => (value, text),
        })
    }

    /// As the file would show it, given what it shows now.
    pub fn format(self, value: &Value, now: &str) -> String {
        match (self, value) {
            (Self::Group, _) => if *value == Value::Amount(1) { "present" } else { "absent" }.into(),
            (Self::Quota, Value::Amount(amount)) => match (now.split_once(' '), *amount == UNLIMITED) {
                (Some((_, period)), true) => format!("max {period}"),
                (Some((_, period)), false) => format!("{amount} {period}"),
                (None, true) => "-1".into(),
                (None, false) => amount.to_string(),
            },
            (_, Value::Amount(UNLIMITED)) => "max".into(),
            (_, Value::Amount(amount)) => amount.to_string(),
            (_, Value::Set(set)) => format_set(set),
            (_, Value::Schemata(all)) => {
                let line = |domains: &[(&(String, String), &u64)]| {
                    let resource = &domains[0].0.0;
                    let domain = |((_, id), amount): &(&(String, String), &u64)| {
                        if is_mask(resource) { format!("{id}={amount:x}") } else { format!("{id}={amount}") }
                    };
                    format!("{resource}:{}", domains.iter().map(domain).collect::<Vec<_>>().join(";"))
                };
                Vec::from_iter(all).chunk_by(|a, b| a.0.0 == b.0.0).map(line).collect::<Vec<_>>().join("\n")
            }
        }
    }

    /// Only the executor calls this.
    pub(crate) fn write(self, path: &Path, value: &Value, now: &str) -> io::Result<()> {
        match (self, value) {
            (Self::Group, Value::Amount(1)) => fs::create_dir(path),
            // resctrl removes a group's files with it. Any other filesystem does not.
            (Self::Group, _) => fs::remove_dir(path).or_else(|error| {
                if error.kind() == io::ErrorKind::DirectoryNotEmpty { fs::remove_dir_all(path) } else { Err(error) }
            }),
            (Self::Tasks, Value::Set(wanted)) => {
                let mut file = File::options().append(true).open(path)?;
                let present = parse_set(now).unwrap_or_default();
                let mut add = |id: &u32| {
                    file.write_all(format!("{id}\n").as_bytes()).or_else(|error| {
                        if error.raw_os_error() == Some(NO_SUCH_PROCESS) { Ok(()) } else { Err(error) }
                    })
                };
                wanted.difference(&present).try_for_each(&mut add)
            }
            _ => File::options()
                .write(true)
                .truncate(true)
                .open(path)?
                .write_all((self.format(value, now) + "\n").as_bytes()),
        }
    }
}

const NO_SUCH_PROCESS: i32 = 3;

impl Value {
    pub fn amount(&self) -> Option<u64> {
        if let Self::Amount(amount) = self { Some(*amount) } else { None }
    }

    pub fn set(&self) -> Option<&Set> {
        if let Self::Set(set) = self { Some(set) } else { None }
    }

    /// The least value that allows all that either allows. On v2 an empty cpuset has no value of its own to keep.
    pub fn widened_by(&self, other: &Self) -> Self {
        match (self, other) {
            (Self::Amount(a), Self::Amount(b)) => Self::Amount(*a.max(b)),
            (Self::Set(a), Self::Set(b)) if !a.is_empty() && !b.is_empty() => Self::Set(a | b),
            _ => self.clone(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_value_are_equal() {
        for (knob, a, b) in [
            (Knob::Quota, "-1", "max 100000"),
            (Knob::Quota, "20000", "20000 100000"),
            (Knob::Cpus, "0,1,2,5", "0-2,5"),
            (Knob::Schemata, "    L3:0=00f;1=7ff\n    MB:0= 30", "L3:0=f;1=7ff\nMB:0=30"),
        ] {
            assert_eq!(knob.format(&knob.parse(a).unwrap(), b), b);
        }
        assert_eq!([parse_set("2-1"), parse_set("0-4000000000"), parse_set("a")], [None, None, None]);
    }
}
