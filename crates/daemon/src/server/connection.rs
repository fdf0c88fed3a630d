//! Whether a connection is being worked for, or only waited for.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use tokio::sync::Notify;
use tokio::time::sleep;

use super::IDLE;
use super::pool::{Exhausted, Pool, Share};

/// One connection, which may be closed for another's sake while no handler works for it.
pub struct Connection {
    pub evicted: Arc<Notify>,
    activity: Mutex<Activity>,
}

struct Activity {
    share: Share,
    handlers: usize,
    last_used: Instant,
}

/// Keeps a connection from being evicted while a handler works for it.
pub struct Handling<'a>(&'a Connection);

impl Connection {
    pub fn admit(connections: &Arc<Pool>) -> Result<Arc<Self>, Exhausted> {
        let evicted = Arc::<Notify>::default();
        let mut share = connections.share(&evicted);
        share.grow(1)?;
        share.wait_for_client();
        Ok(Arc::new(Self { evicted, activity: Mutex::new(Activity { share, handlers: 0, last_used: Instant::now() }) }))
    }

    fn activity(&self) -> MutexGuard<'_, Activity> {
        self.activity.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Notes that the client has done something, so that the others have kept us waiting longer.
    pub fn touch(&self) {
        let mut activity = self.activity();
        activity.last_used = Instant::now();
        if activity.handlers == 0 {
            activity.share.wait_for_client();
        }
    }

    pub fn handling(&self) -> Handling<'_> {
        let mut activity = self.activity();
        activity.handlers += 1;
        activity.share.stop_waiting();
        Handling(self)
    }

    /// Returns once it has long had no request. hyper has no deadline for a client that does not read its answer.
    pub async fn unused(&self) {
        loop {
            sleep(IDLE).await;
            let activity = self.activity();
            if activity.handlers == 0 && activity.last_used.elapsed() > IDLE {
                return;
            }
        }
    }
}

impl Drop for Handling<'_> {
    fn drop(&mut self) {
        self.0.activity().handlers -= 1;
        self.0.touch();
    }
}
