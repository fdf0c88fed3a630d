//! The running kernel: its release, and the names of its functions.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::ops::ControlFlow;

/// A kernel's release, such as `5.10.0-28-amd64`.
pub struct Release(String);

impl Release {
    /// The running kernel's release. It is empty if it cannot be read.
    pub fn read() -> Self {
        Self(fs::read_to_string("/proc/sys/kernel/osrelease").unwrap_or_default().trim().into())
    }

    /// Whether it is older than a version.
    pub fn is_before(&self, major: u32, minor: u32) -> bool {
        let numbers = self.0.split(['.', '-']).map_while(|part| part.parse::<u32>().ok());
        numbers.lt([major, minor])
    }
}

impl std::fmt::Display for Release {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(formatter)
    }
}

/// Calls `visit` with the address and name of each function in `/proc/kallsyms`, until it breaks.
///
/// Without the right to see the addresses, each of them is 0.
pub fn for_each_function(mut visit: impl FnMut(u64, &str) -> ControlFlow<()>) {
    let Ok(file) = File::open("/proc/kallsyms") else { return };
    let mut reader = BufReader::with_capacity(1 << 16, file);
    let mut line = String::new();
    loop {
        line.clear();
        let Ok(1..) = reader.read_line(&mut line) else { return };
        let Some((address, name)) = parse_function(&line) else { continue };
        let ControlFlow::Continue(()) = visit(address, name) else { return };
    }
}

fn parse_function(line: &str) -> Option<(u64, &str)> {
    let mut fields = line.split_ascii_whitespace();
    let (address, kind, name) = (fields.next()?, fields.next()?, fields.next()?);
    let is_code = matches!(kind, "t" | "T" | "w" | "W");
    // The padding before each function has a name of its own.
    if !is_code || name.starts_with("__pfx_") {
        return None;
    }
    Some((u64::from_str_radix(address, 16).unwrap_or(0), name))
}

/// Whether this process may see the addresses of the kernel's functions.
pub fn are_addresses_visible() -> bool {
    let mut first = 0;
    for_each_function(|address, _| {
        first = address;
        ControlFlow::Break(())
    });
    first != 0
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn releases_compare_by_number() {
        for (release, is_before) in
            [("5.10.0-28-amd64", false), ("5.9.16", true), ("4.19.0", true), ("6.1-rc1", false), ("", true)]
        {
            assert_eq!(Release(release.into()).is_before(5, 10), is_before, "{release}");
        }
    }

    #[test]
    fn only_functions_are_taken_from_the_symbols() {
        for (line, expected) in [
            ("ff10 T schedule\n", Some((0xff10, "schedule"))),
            ("ff20 t xfs_read\t[xfs]\n", Some((0xff20, "xfs_read"))),
            ("ff00 T __pfx_schedule\n", None),
            ("ff30 D jiffies\n", None),
        ] {
            assert_eq!(parse_function(line), expected, "{line}");
        }
    }
}
