//! Tracks whether a connection is in use, and so whether it may be evicted.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::sleep;

use super::pool::{Exhausted, Pool, Share};

/// Longer than the 90 s after which Go clients drop an idle connection, so that we never close one as it is reused.
pub const IDLE_TIMEOUT: Duration = Duration::from_secs(120);

/// One connection. While no handler works for it, it may be closed to make room for another.
pub struct Connection {
    /// Notified when the connection must close.
    pub evicted: Arc<Notify>,
    activity: Mutex<Activity>,
}

struct Activity {
    share: Share,
    /// How many handlers are working on its requests.
    handlers: usize,
    last_used: Instant,
}

/// Keeps a connection from being evicted while a handler works for it.
pub struct Handling<'a> {
    connection: &'a Connection,
}

impl Connection {
    /// Takes a place in the pool of connections, from the slowest client if need be.
    pub fn admit(connections: &Arc<Pool>) -> Result<Arc<Self>, Exhausted> {
        let evicted = Arc::<Notify>::default();
        let mut share = connections.share(&evicted);
        share.grow(1)?;
        share.wait_for_client();
        Ok(Arc::new(Self { evicted, activity: Mutex::new(Activity { share, handlers: 0, last_used: Instant::now() }) }))
    }

    /// Notes that the client has done something, which makes it the last to be evicted.
    pub fn touch(&self) {
        let mut activity = self.activity.lock();
        activity.last_used = Instant::now();
        if activity.handlers == 0 {
            activity.share.wait_for_client();
        }
    }

    /// Marks the connection as in use until the result is dropped.
    pub fn handling(&self) -> Handling<'_> {
        let mut activity = self.activity.lock();
        activity.handlers += 1;
        activity.share.stop_waiting();
        Handling { connection: self }
    }

    /// Returns once it has had no request for a long time. hyper has no timeout for a client that does not read.
    pub async fn until_idle(&self) {
        loop {
            sleep(IDLE_TIMEOUT).await;
            let activity = self.activity.lock();
            if activity.handlers == 0 && activity.last_used.elapsed() > IDLE_TIMEOUT {
                return;
            }
        }
    }
}

impl Drop for Handling<'_> {
    fn drop(&mut self) {
        self.connection.activity.lock().handlers -= 1;
        self.connection.touch();
    }
}
