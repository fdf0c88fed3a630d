//! One thread for all work on very large objects.
//!
//! A parsed object takes up to a hundred times its text, and the allocator keeps for each thread what that thread has
//! freed. Done here, such work takes the memory of the largest object once, and holds up no small request.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::LazyLock;
use std::sync::mpsc::{Sender, channel};

use tokio::sync::oneshot;

/// The size of text from which an object is worked on here.
pub const LARGE_BYTES: usize = 128 << 10;

type Job = Box<dyn FnOnce() + Send>;

static JOBS: LazyLock<Sender<Job>> = LazyLock::new(|| {
    let (jobs, queued) = channel::<Job>();
    std::thread::spawn(move || queued.into_iter().for_each(|job| job()));
    jobs
});

/// Runs `work` after all that came before it, unless the caller has given up by then. `work` must not call this itself.
pub async fn run<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    let (finished, outcome) = oneshot::channel();
    // The thread never ends and answers every job whose caller still waits, so neither channel can fail.
    drop(JOBS.send(Box::new(move || {
        if !finished.is_closed() {
            drop(finished.send(catch_unwind(AssertUnwindSafe(work))));
        }
    })));
    outcome.await.unwrap_or_else(|lost| Err(Box::new(lost))).unwrap_or_else(|panic| resume_unwind(panic))
}

/// As [`run`] for an object whose text has so many `bytes`, but a small one is worked on at once.
pub async fn run_if_large<T: Send + 'static>(bytes: usize, work: impl FnOnce() -> T + Send + 'static) -> T {
    if bytes > LARGE_BYTES { run(work).await } else { work() }
}
