//! The node's memory, from `/proc/meminfo`.

use std::path::Path;
use std::{fs, io};

/// The node's memory, in bytes.
#[derive(Clone, Copy, Debug)]
pub struct Memory {
    /// Without reserved huge pages, which ordinary work can neither use nor free.
    pub total: u64,
    /// What is in use, as the kubelet counts it: anonymous memory and the page cache, less the inactive cache.
    /// Cache that the kernel could free at once is left out, since evicting a pod would free none of it.
    pub working_set: u64,
}

impl Memory {
    /// The kubelet reads the root cgroup, which reports these same counters in files that differ between v1 and v2.
    pub(super) fn read(meminfo: &Path) -> io::Result<Self> {
        let failed = |cause: String| io::Error::other(format!("{}: {cause}", meminfo.display()));
        let text = fs::read_to_string(meminfo).map_err(|error| failed(error.to_string()))?;
        let bytes = |name: &str| match super::number_after(&text, name) {
            Some(kibibytes) => Ok(kibibytes.saturating_mul(1024)),
            None => Err(failed(format!("{name} is missing"))),
        };
        let mut used: u64 = 0;
        for name in ["AnonPages:", "Cached:", "Buffers:", "SwapCached:"] {
            used = used.saturating_add(bytes(name)?);
        }
        // A kernel that is built without huge pages has no such line.
        let huge_pages = bytes("Hugetlb:").unwrap_or(0);
        let total = bytes("MemTotal:")?.saturating_sub(huge_pages);
        let unavailable = total.saturating_sub(bytes("MemAvailable:")?);
        Ok(Self { total, working_set: used.saturating_sub(bytes("Inactive(file):")?).min(unavailable) })
    }
}
