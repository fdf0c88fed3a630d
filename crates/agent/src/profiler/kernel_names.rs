//! Names the kernel's addresses by asking the kernel about each, through `bpf/kernel_names.c`.
//!
//! A profile has few of the kernel's functions, and reading all of `/proc/kallsyms` costs more than a short profile's samples.

use std::collections::HashMap;
use std::ffi::CStr;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use aya::maps::{Array, MapData};
use aya::programs::RawTracePoint;
use aya::{Ebpf, EbpfLoader, RawTracePointRunOptions, TestRun};
use binnacle_linux::kernel::are_addresses_visible;
use binnacle_profiler::profile::{KernelNames, KernelTable};

use crate::bpf::{program, take_map};

const OBJECT: &[u8] = aya::include_bytes_aligned!(concat!(env!("OUT_DIR"), "/kernel_names.o"));
const PROGRAM: &str = "name_address";
const ANSWER_BYTES: usize = 512;
const MAX_CACHED_ADDRESSES: usize = 16384;
/// Modules and BPF programs come and go, so answers are forgotten after this long.
const MAX_AGE: Duration = Duration::from_secs(600);

/// The cheapest source of names that this kernel has. `loader` must not have been given any constants yet.
pub fn kernel_names(loader: &mut EbpfLoader<'_>) -> Box<dyn KernelNames> {
    match Lookup::load(loader) {
        Ok(lookup) => Box::new(lookup),
        Err(error) => {
            tracing::debug!(error = format!("{error:#}"), "the kernel's names will come from /proc/kallsyms");
            Box::new(KernelTable::default())
        }
    }
}

/// The loaded program, and its recent answers.
struct Lookup {
    ebpf: Ebpf,
    answer: Array<MapData, [u8; ANSWER_BYTES]>,
    cache: HashMap<u64, Option<String>>,
    cached_since: Instant,
}

impl Lookup {
    fn load(loader: &mut EbpfLoader<'_>) -> Result<Self> {
        // A name beside its address shows where the kernel lies in memory, which the node may have chosen to hide.
        ensure!(are_addresses_visible(), "the kernel hides its addresses");
        let mut ebpf = loader.load(OBJECT)?;
        program::<RawTracePoint>(&mut ebpf, PROGRAM)?.load()?;
        let answer = take_map(&mut ebpf, "answer")?;
        let mut lookup = Self { ebpf, answer, cache: HashMap::new(), cached_since: Instant::now() };
        // A kernel may load the program and still refuse to run it.
        lookup.ask(0)?;
        Ok(lookup)
    }

    fn ask(&mut self, address: u64) -> Result<Option<String>> {
        let mut options = RawTracePointRunOptions::new();
        options.args[0] = address;
        let run = program::<RawTracePoint>(&mut self.ebpf, PROGRAM)?.test_run(options)?;
        ensure!(run.return_value != 0, "the kernel gave no answer");
        let answer = self.answer.get(&0, 0)?;
        Ok(function_in(CStr::from_bytes_until_nul(&answer)?.to_str()?).map(Into::into))
    }
}

impl KernelNames for Lookup {
    fn name(&mut self, address: u64) -> Option<String> {
        if self.cache.len() >= MAX_CACHED_ADDRESSES || self.cached_since.elapsed() > MAX_AGE {
            self.cache.clear();
            self.cached_since = Instant::now();
        }
        if let Some(name) = self.cache.get(&address) {
            return name.clone();
        }
        let name = self.ask(address).ok()?;
        self.cache.insert(address, name.clone());
        name
    }
}

/// The function's name in an answer, without its module.
fn function_in(answer: &str) -> Option<&str> {
    answer.split_ascii_whitespace().next().filter(|name| !name.starts_with("0x"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_answer_gives_a_name_without_its_module_and_an_address_gives_none() {
        let answers = ["schedule", "xfs_read [xfs]", "0xffffffffc0001000", ""];
        assert_eq!(answers.map(function_in), [Some("schedule"), Some("xfs_read"), None, None]);
    }
}
