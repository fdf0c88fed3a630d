//! The files and sockets that a process has open.

const MAX_DESCRIPTORS: usize = 1024;

/// What a process's descriptors lead to: a path, or a name such as `socket:[7]`.
///
/// The standard streams are left out, since the process did not choose those.
pub fn of(pid: u32) -> impl Iterator<Item = String> {
    let entries = std::fs::read_dir(format!("/proc/{pid}/fd")).into_iter().flatten().take(MAX_DESCRIPTORS).flatten();
    let own = entries.filter(|entry| !matches!(entry.file_name().to_str(), Some("0" | "1" | "2")));
    own.filter_map(|entry| Some(std::fs::read_link(entry.path()).ok()?.to_string_lossy().into_owned()))
}
