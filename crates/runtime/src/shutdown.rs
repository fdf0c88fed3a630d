//! Stopping on a signal, after work in progress has ended.

use std::time::Duration;

use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::watch;

/// Starts listening for SIGTERM, SIGINT and SIGHUP at once; the future ends at the first of them.
pub fn signalled() -> std::io::Result<impl Future<Output = ()>> {
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut hangup = signal(SignalKind::hangup())?;
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
            _ = hangup.recv() => {}
        }
    })
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Phase {
    #[default]
    Running,
    Announced,
    Stopping,
}

#[derive(Default)]
pub struct Shutdown(watch::Sender<Phase>);

/// Held by a task that the shutdown waits for.
#[derive(Clone)]
pub struct Stopping(watch::Receiver<Phase>);

impl Shutdown {
    pub fn handle(&self) -> Stopping {
        Stopping(self.0.subscribe())
    }

    /// Servers still answer, and ask their clients to hang up afterwards.
    pub fn announce(&self) {
        self.0.send_replace(Phase::Announced);
    }

    /// Tells every task to stop. False if some were still running at the deadline.
    pub async fn drain(self, deadline: Duration) -> bool {
        self.0.send_replace(Phase::Stopping);
        tokio::time::timeout(deadline, self.0.closed()).await.is_ok()
    }
}

impl Stopping {
    pub async fn wait(&mut self) {
        // A dropped `Shutdown` means stop too.
        drop(self.0.wait_for(|phase| *phase == Phase::Stopping).await);
    }

    pub(crate) fn is_announced(&self) -> bool {
        *self.0.borrow() >= Phase::Announced
    }

    pub(crate) async fn announced(mut self) {
        drop(self.0.wait_for(|phase| *phase >= Phase::Announced).await);
    }
}
