//! `/proc/PID/cgroup`, and after a zero byte `/proc/PID/mountinfo`.
#![no_main]

use binnacle_linux::cgroup::{Identity, Mounts, most_specific_path, paths_in};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (cgroups, mounts) = text.split_once('\0').unwrap_or((text, ""));
    let identity = Identity::of_path(most_specific_path(paths_in(cgroups).flatten()));
    assert!(identity.container_id.is_none_or(|id| cgroups.contains(&id)));
    drop(Mounts::parse(cgroups, mounts).v2().and_then(|hierarchy| hierarchy.folder("/kubepods")));
});
