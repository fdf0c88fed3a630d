//! Runs jobs that read containers on a thread, and leaves that thread behind if one of them hangs.
//!
//! A read of a container's file can block for ever, as on a network file system that is down, and cannot be cancelled.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::{Duration, Instant};

use binnacle_linux::runtime::FileCache;
use parking_lot::Mutex;
use tokio::sync::oneshot;

/// With this many threads left behind, jobs wait until one of them ends.
const MAX_THREADS: usize = 64;

/// Work that may hang.
pub trait Job: Send + 'static {
    /// Does the work, with the cache of the thread that it runs on.
    fn run(&mut self, now: Instant, files: &mut FileCache);
}

/// A thread that takes jobs, and gives them back when they have run.
pub struct Reader<J> {
    shared: Arc<Shared<J>>,
    /// Wakes the thread, which answers when no job is waiting any more. It ends once this is dropped.
    wake: Option<Sender<oneshot::Sender<()>>>,
    timeout: Duration,
}

struct Shared<J> {
    waiting: Mutex<VecDeque<J>>,
    done: Mutex<Vec<J>>,
}

impl<J: Job> Reader<J> {
    /// A reader whose thread starts with its first job, and is left behind once it has taken up none for `timeout`.
    pub fn new(timeout: Duration) -> Self {
        let shared = Shared { waiting: Mutex::default(), done: Mutex::default() };
        Self { shared: shared.into(), wake: None, timeout }
    }

    /// Runs jobs, and gives back those that have ended. One that hangs comes back from a later call, if ever.
    pub async fn run(&mut self, jobs: Vec<J>) -> Vec<J> {
        self.shared.waiting.lock().extend(jobs);
        while self.waiting() > 0
            && let Some(idle) = self.wake_thread()
        {
            if !self.await_idle(idle).await {
                self.wake = None;
            }
        }
        std::mem::take(&mut self.shared.done.lock())
    }

    fn waiting(&self) -> usize {
        self.shared.waiting.lock().len()
    }

    /// Wakes the thread, and starts one if there is none. `None` if that is not possible.
    fn wake_thread(&mut self) -> Option<oneshot::Receiver<()>> {
        // Each thread holds a reference.
        if self.wake.is_none() && Arc::strong_count(&self.shared) <= MAX_THREADS {
            let (wake, woken) = channel();
            let shared = self.shared.clone();
            let thread = std::thread::Builder::new().name("reader".into()).spawn(move || shared.serve(&woken));
            self.wake = thread.is_ok().then_some(wake);
        }
        let (answer, idle) = oneshot::channel();
        self.wake = self.wake.take().filter(|wake| wake.send(answer).is_ok());
        if self.wake.is_none() {
            tracing::error!(containers = self.waiting(), "no thread is left to read containers with");
            return None;
        }
        Some(idle)
    }

    /// Waits until the thread has run every job. False if it hangs, or has ended.
    async fn await_idle(&self, mut idle: oneshot::Receiver<()>) -> bool {
        loop {
            let before = self.waiting();
            if let Ok(answer) = tokio::time::timeout(self.timeout, &mut idle).await {
                return answer.is_ok();
            }
            if self.waiting() == before {
                return false;
            }
        }
    }
}

impl<J: Job> Shared<J> {
    fn serve(&self, woken: &Receiver<oneshot::Sender<()>>) {
        // Each thread has its own cache, since one that hangs would keep a shared one locked.
        let mut files = FileCache::default();
        for answer in woken {
            while let Some(mut job) = self.next_job() {
                job.run(Instant::now(), &mut files);
                self.done.lock().push(job);
                // Another thread has taken over.
                if answer.is_closed() {
                    return;
                }
            }
            answer.send(()).ok();
        }
    }

    fn next_job(&self) -> Option<J> {
        self.waiting.lock().pop_front()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Blocks until its sender is dropped.
    struct Blocker {
        name: &'static str,
        until: Receiver<()>,
    }

    impl Job for Blocker {
        fn run(&mut self, _now: Instant, _files: &mut FileCache) {
            assert!(self.until.recv().is_err());
        }
    }

    #[tokio::test]
    async fn a_job_that_hangs_holds_up_no_other_and_comes_back_later() {
        let quick = |name| Blocker { name, until: channel().1 };
        let (release, until) = channel();
        let mut reader = Reader::new(Duration::from_millis(20));
        let mut ended = Vec::new();
        let mut jobs = vec![quick("before"), Blocker { name: "hung", until }, quick("after")];
        while ended.len() < 2 {
            ended.extend(reader.run(std::mem::take(&mut jobs)).await.iter().map(|job| job.name));
        }
        ended.sort_unstable();
        assert_eq!(ended, ["after", "before"]);

        drop(release);
        while ended.len() < 3 {
            ended.extend(reader.run(Vec::new()).await.iter().map(|job| job.name));
        }
        assert_eq!(ended[2], "hung");
    }
}
