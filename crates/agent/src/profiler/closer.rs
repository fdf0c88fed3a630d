//! The thread that closes the files whose last process has ended.

use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::sync::{Arc, Weak};
use std::thread::{Builder, JoinHandle};
use std::time::Duration;

use anyhow::Result;
use binnacle_profiler::binary::Binaries;
use binnacle_profiler::profile::{Recording, close_unused};
use parking_lot::Mutex;

use super::permit::Permit;

/// A program that runs many times a second is named and closed only this often.
const INTERVAL: Duration = Duration::from_millis(200);

/// A handle on the thread, which ends when this is dropped.
pub struct Closer {
    recordings: Arc<Mutex<Vec<Weak<Recording>>>>,
    _keep_running: Sender<()>,
    thread: JoinHandle<()>,
}

impl Closer {
    /// Starts the thread.
    pub fn start(binaries: Arc<Binaries>, permit: Permit) -> Result<Self> {
        let recordings: Arc<Mutex<Vec<Weak<Recording>>>> = Arc::default();
        let live_recordings = {
            let recordings = recordings.clone();
            move || recordings.lock().iter().filter_map(Weak::upgrade).collect()
        };
        let (keep_running, dropped) = channel();
        let run = move || {
            while let Err(RecvTimeoutError::Timeout) = dropped.recv_timeout(INTERVAL) {
                close_unused(&binaries, &live_recordings);
            }
        };
        let thread = Builder::new().name("closer".into()).spawn(move || permit.hold_during(run))?;
        Ok(Self { recordings, _keep_running: keep_running, thread })
    }

    /// Lets a recording read its names before any file is closed, for as long as the recording exists.
    ///
    /// That includes the time after its sampling has stopped, since its profile may be fetched much later.
    pub fn add(&self, recording: &Arc<Recording>) {
        let mut recordings = self.recordings.lock();
        recordings.retain(|recording| recording.strong_count() > 0);
        recordings.push(Arc::downgrade(recording));
    }

    /// Whether the thread has not ended.
    pub fn is_running(&self) -> bool {
        !self.thread.is_finished()
    }
}
