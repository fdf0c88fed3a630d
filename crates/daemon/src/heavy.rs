//! One thread for all work on very large objects.
//!
//! A parsed object takes up to a hundred times its text, and the allocator keeps for each thread what that thread has
//! freed. Done here, such work takes the memory of the largest object once, and holds up no small request.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::mpsc::{Sender, channel};
use std::sync::{Arc, LazyLock};
use std::task::{Context, Poll, Wake, Waker};

use tokio::runtime::Handle;
use tokio::sync::{Notify, oneshot};

/// The size of text from which an object is worked on here.
pub const LARGE_BYTES: usize = 128 << 10;

type Job = Box<dyn FnOnce() + Send>;

static JOBS: LazyLock<Sender<Job>> = LazyLock::new(|| {
    let (jobs, queued) = channel::<Job>();
    std::thread::spawn(move || queued.into_iter().for_each(|job| job()));
    jobs
});

/// Runs `work` on the thread, after all that came before it. It is skipped if the caller is cancelled by then.
///
/// A panic in `work` continues in the caller. `work` must not wait for this thread itself.
pub async fn run<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    let (finished, outcome) = oneshot::channel();
    // The thread never ends and answers every job whose caller still waits, so neither channel can fail.
    drop(JOBS.send(Box::new(move || {
        if !finished.is_closed() {
            drop(finished.send(catch_unwind(AssertUnwindSafe(work))));
        }
    })));
    match outcome.await {
        Ok(Ok(output)) => output,
        Ok(Err(panic)) => resume_unwind(panic),
        Err(disconnected) => resume_unwind(Box::new(disconnected)),
    }
}

/// Runs `work` on the thread if its object has more than [`LARGE_BYTES`] of text, and otherwise at once.
pub async fn run_if_large<T: Send + 'static>(bytes: usize, work: impl FnOnce() -> T + Send + 'static) -> T {
    if bytes > LARGE_BYTES { run(work).await } else { work() }
}

/// Tells a waiting task that its future can go on.
#[derive(Default)]
struct Woken(Notify);

impl Wake for Woken {
    fn wake(self: Arc<Self>) {
        self.0.notify_one();
    }
}

/// Does a future's work on the thread. While the future waits, as for the API server, the thread is free for other
/// work.
pub async fn drive<T: Send + 'static>(future: impl Future<Output = T> + Send + 'static) -> T {
    let mut future = Box::pin(future);
    let woken = Arc::new(Woken::default());
    loop {
        let (runtime, waker) = (Handle::current(), Waker::from(woken.clone()));
        let step = run(move || {
            let _within = runtime.enter();
            let poll = future.as_mut().poll(&mut Context::from_waker(&waker));
            (poll, future)
        });
        match step.await {
            (Poll::Ready(output), _) => return output,
            (Poll::Pending, unfinished) => future = unfinished,
        }
        woken.0.notified().await;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_future_that_waits_leaves_the_thread_to_others() {
        let (send, receive) = oneshot::channel();
        let (received, _) = tokio::join!(biased; drive(receive), run(move || send.send(7)));
        assert_eq!(received, Ok(7));
    }
}
