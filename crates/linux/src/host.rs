//! What identifies the node.

use std::fs;
use std::io::{self, Read};

use crate::root::Folder;

/// The file that [`boot_id`] reads, for a caller to name in an error.
pub const BOOT_ID_FILE: &str = "/proc/sys/kernel/random/boot_id";
const NAME_FILE: &str = "/proc/sys/kernel/hostname";
const MACHINE_ID_BYTES: usize = 32;

/// The host name, in this process's UTS namespace. It is empty if it cannot be read.
pub fn name() -> String {
    fs::read_to_string(NAME_FILE).unwrap_or_default().trim().into()
}

/// The ID of this boot, which the kernel makes up anew each time it starts.
pub fn boot_id() -> io::Result<String> {
    Ok(fs::read_to_string(BOOT_ID_FILE)?.trim().into())
}

/// The machine's ID, as OpenTelemetry's `host.id` wants it. On a node that has none, the ID of this boot.
pub fn id() -> io::Result<String> {
    // In a container with the node's PID namespace, process 1 has the node's files.
    match [1, std::process::id()].into_iter().find_map(machine_id) {
        Some(id) => Ok(id),
        None => boot_id(),
    }
}

/// The machine ID in a process's root. In an image the file is often empty, or says `uninitialized`.
fn machine_id(pid: u32) -> Option<String> {
    let file = Folder::root_of(pid)?.open("etc/machine-id")?;
    let mut id = String::new();
    file.take(MACHINE_ID_BYTES as u64).read_to_string(&mut id).ok()?;
    let is_valid = id.len() == MACHINE_ID_BYTES && id.bytes().all(|byte| byte.is_ascii_hexdigit());
    is_valid.then_some(id)
}
