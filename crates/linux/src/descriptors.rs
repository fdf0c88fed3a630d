//! The files and sockets that a process has open. A process that has ended has none, and that is no error.

use std::os::fd::RawFd;
use std::{fs, io};

use rustix::io::Errno;

use crate::process;

/// The numbers of a process's open descriptors.
pub fn numbers(pid: u32) -> io::Result<impl Iterator<Item = RawFd>> {
    let entries = unless_gone(pid, fs::read_dir(format!("/proc/{pid}/fd")))?;
    Ok(entries.into_iter().flatten().map_while(Result::ok).filter_map(|entry| entry.file_name().to_str()?.parse().ok()))
}

/// What a descriptor leads to, unless it is closed: a path, or a name such as `socket:[7]`.
pub(crate) fn target(pid: u32, descriptor: RawFd) -> io::Result<Option<String>> {
    let target = unless_gone(pid, fs::read_link(format!("/proc/{pid}/fd/{descriptor}")))?;
    Ok(target.map(|target| target.to_string_lossy().into_owned()))
}

/// What the first descriptors of a process lead to. The standard streams are left out, since it did not choose those.
pub(crate) fn first_targets(pid: u32) -> impl Iterator<Item = String> {
    const MAX_DESCRIPTORS: usize = 1024;
    const STANDARD_STREAMS: RawFd = 3;
    let own = numbers(pid).into_iter().flatten().filter(|descriptor| *descriptor >= STANDARD_STREAMS);
    own.take(MAX_DESCRIPTORS).filter_map(move |descriptor| target(pid, descriptor).ok()?)
}

/// Turns the errors that mean that a process or its descriptor is no longer there into `None`.
pub(crate) fn unless_gone<T>(pid: u32, result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Ok(value) => Ok(Some(value)),
        Err(error) if matches!(Errno::from_io_error(&error), Some(Errno::NOENT | Errno::SRCH | Errno::BADF)) => {
            Ok(None)
        }
        // The kernel refuses a call, with EACCES or EINVAL, if the process is reaped in the middle of it.
        Err(_) if !process::is_running(pid) => Ok(None),
        Err(error) => Err(error),
    }
}

#[cfg(test)]
mod tests {
    use std::os::fd::AsRawFd;

    use super::*;

    #[test]
    fn an_open_file_is_listed_with_its_path() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let own = std::process::id();
        assert!(numbers(own).unwrap().any(|descriptor| descriptor == file.as_raw_fd()));
        assert!(first_targets(own).any(|target| file.path().canonicalize().unwrap() == target));
    }

    #[test]
    fn a_refusal_is_an_error_only_while_the_process_runs() {
        let refusal = || io::Result::<()>::Err(Errno::ACCESS.into());
        assert!(unless_gone(std::process::id(), refusal()).is_err());
        assert_eq!(unless_gone(u32::MAX, refusal()).unwrap(), None);
        assert_eq!(numbers(u32::MAX).unwrap().count(), 0);
    }
}
