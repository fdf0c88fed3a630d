//! The kernel's function names, from `/proc/kallsyms`.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::time::{Duration, Instant};

/// Modules and BPF programs come and go, so a table is read again after this long if an address lies among them.
const FRESH: Duration = Duration::from_secs(600);

pub struct KernelSymbols {
    /// The address, and where its name starts and ends.
    functions: Vec<(u64, u32, u32)>,
    names: String,
    /// Where the kernel's own code ends.
    end: u64,
    read_at: Instant,
}

fn each_function(mut visit: impl FnMut(u64, &str) -> bool) {
    let Ok(file) = File::open("/proc/kallsyms") else { return };
    let (mut reader, mut line) = (BufReader::with_capacity(1 << 16, file), String::new());
    while reader.read_line(&mut line).is_ok_and(|length| length > 0) {
        let mut fields = line.split_ascii_whitespace();
        if let (Some(address), Some("t" | "T" | "w" | "W"), Some(name)) = (fields.next(), fields.next(), fields.next())
            // Padding before each function has a name of its own.
            && !name.starts_with("__pfx_")
            && !visit(u64::from_str_radix(address, 16).unwrap_or(0), name)
        {
            return;
        }
        line.clear();
    }
}

impl KernelSymbols {
    /// Without the right to see them, every address is shown as 0.
    pub fn are_visible() -> bool {
        let mut first = 0;
        each_function(|address, _| {
            first = address;
            false
        });
        first != 0
    }

    pub(super) fn read() -> Self {
        let mut symbols = Self { functions: Vec::new(), names: String::new(), end: u64::MAX, read_at: Instant::now() };
        each_function(|address, name| {
            let start = symbols.names.len() as u32;
            symbols.names.push_str(name);
            symbols.functions.extend((address != 0).then_some((address, start, symbols.names.len() as u32)));
            symbols.end = if name == "_etext" { address } else { symbols.end };
            address != 0
        });
        symbols.functions.sort_by_key(|function| function.0);
        symbols.functions.shrink_to_fit();
        symbols.names.shrink_to_fit();
        symbols
    }

    pub(super) fn is_stale_for(&self, address: u64) -> bool {
        address > self.end && self.read_at.elapsed() > FRESH
    }

    pub(super) fn name(&self, address: u64) -> Option<&str> {
        let (start, from, to) =
            *self.functions[..self.functions.partition_point(|function| function.0 <= address)].last()?;
        self.names.get(from as usize..to as usize).filter(|_| address - start < 1 << 17)
    }
}
