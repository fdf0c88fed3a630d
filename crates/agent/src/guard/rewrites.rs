//! Notices at once when a file is written.
//!
//! The kubelet writes the Burstable class's weight each minute. Until the next tick would be up to a sixtieth of all time,
//! which is enough to decide a service's p99.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::time::Duration;

use rustix::fs::inotify::{self, CreateFlags, WatchFlags};

/// Calls `on_write` from a thread of its own after writes to a file, for as long as the process runs.
///
/// After each call it rests for `rest`, so that a rival who answers each of our writes cannot keep the guard busy.
pub fn watch(file: &Path, rest: Duration, on_write: impl Fn() + Send + 'static) -> io::Result<()> {
    let events = inotify::init(CreateFlags::CLOEXEC)?;
    inotify::add_watch(&events, file, WatchFlags::MODIFY)?;
    let mut events = File::from(events);
    std::thread::Builder::new().name("rewrites".into()).spawn(move || {
        while events.read(&mut [0; 1024]).is_ok() {
            on_write();
            std::thread::sleep(rest);
        }
    })?;
    Ok(())
}
