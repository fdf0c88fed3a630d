//! The node's memory, from `/proc/meminfo`.

use std::path::Path;
use std::{fs, io};

use super::files::{error_in, number_after};

/// The node's memory, in bytes.
#[derive(Clone, Copy, Debug)]
pub struct Memory {
    /// All of it but the reserved huge pages, which ordinary work can neither use nor free.
    pub total: u64,
    /// What is in use, as the kubelet counts it: anonymous memory and the page cache, less the inactive cache.
    /// Cache that the kernel could free at once is left out, since evicting a pod would free none of it.
    pub working_set: u64,
}

impl Memory {
    /// Reads `meminfo`. The kubelet reads the root cgroup, which has the same counters in files that differ by version.
    ///
    /// `procfs-core` is not used, since it refuses a file that lacks any of a dozen lines that are not needed here.
    pub(super) fn read(meminfo: &Path) -> io::Result<Self> {
        let text = fs::read_to_string(meminfo).map_err(|error| error_in(meminfo, error))?;
        let bytes = |key: &str| match number_after(&text, key) {
            Some(kibibytes) => Ok(kibibytes.saturating_mul(1024)),
            None => Err(error_in(meminfo, format_args!("{key} is missing"))),
        };
        let mut used: u64 = 0;
        for key in ["AnonPages:", "Cached:", "Buffers:", "SwapCached:"] {
            used = used.saturating_add(bytes(key)?);
        }
        // A kernel that is built without huge pages has no such line.
        let huge_pages = bytes("Hugetlb:").unwrap_or(0);
        let total = bytes("MemTotal:")?.saturating_sub(huge_pages);
        let unavailable = total.saturating_sub(bytes("MemAvailable:")?);
        let active = used.saturating_sub(bytes("Inactive(file):")?);
        Ok(Self { total, working_set: active.min(unavailable) })
    }
}
