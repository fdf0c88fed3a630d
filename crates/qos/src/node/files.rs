//! Small readers of the kernel's files.

use std::fmt::Display;
use std::path::Path;
use std::{fs, io};

/// The kernel's default period for CPU quotas, in microseconds.
const DEFAULT_PERIOD: u64 = 100_000;

/// The entries of a folder. One that cannot be read has none.
pub fn entries(folder: &Path) -> impl Iterator<Item = fs::DirEntry> {
    fs::read_dir(folder).into_iter().flatten().flatten()
}

/// The names of a folder's folders, in order.
pub fn subfolders(folder: &Path) -> Vec<String> {
    let folders = entries(folder).filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
    let mut names: Vec<String> = folders.filter_map(|entry| entry.file_name().into_string().ok()).collect();
    names.sort();
    names
}

/// The period, in microseconds, that goes with the quota in `quota_file`.
pub fn period_beside(quota_file: &Path) -> u64 {
    // On v1 the period has a file of its own. On v2 it is the last word of the quota's file.
    let text = fs::read_to_string(quota_file.with_file_name("cpu.cfs_period_us"))
        .or_else(|_| fs::read_to_string(quota_file))
        .unwrap_or_default();
    match text.split_whitespace().next_back().map(str::parse) {
        Some(Ok(period)) if period > 0 => period,
        _ => DEFAULT_PERIOD,
    }
}

/// The number that follows `key` at the start of a line.
pub fn number_after(text: &str, key: &str) -> Option<u64> {
    text.lines().find_map(|line| line.strip_prefix(key)?.split_whitespace().next()?.parse().ok())
}

/// The number that follows `key` in a file. An empty key gives the first number that starts a line.
pub fn number_in(path: &Path, key: &str) -> io::Result<u64> {
    let text = fs::read_to_string(path).map_err(|error| error_in(path, error))?;
    number_after(&text, key).ok_or_else(|| error_in(path, "a number is missing"))
}

/// An error that names its file.
pub fn error_in(path: &Path, cause: impl Display) -> io::Error {
    io::Error::other(format!("{}: {cause}", path.display()))
}
