//! Stopping on a signal, after work in progress has ended.

use std::process::ExitCode;
use std::time::Duration;

use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::sync::watch;

/// Listens for SIGTERM, SIGINT and SIGHUP. One that comes while nobody waits is kept for the next call.
pub struct Signals {
    terminate: Signal,
    interrupt: Signal,
    hangup: Signal,
}

impl Signals {
    pub fn listen() -> std::io::Result<Self> {
        Ok(Self {
            terminate: signal(SignalKind::terminate())?,
            interrupt: signal(SignalKind::interrupt())?,
            hangup: signal(SignalKind::hangup())?,
        })
    }

    /// Waits for a signal, and gives the exit status that shells use for it, such as 130 for Ctrl-C.
    pub async fn next(&mut self) -> ExitCode {
        let kind = tokio::select! {
            _ = self.terminate.recv() => SignalKind::terminate(),
            _ = self.interrupt.recv() => SignalKind::interrupt(),
            _ = self.hangup.recv() => SignalKind::hangup(),
        };
        ExitCode::from(128 + kind.as_raw_value() as u8)
    }

    /// The same for a signal that has come already, if one has.
    pub async fn pending(&mut self) -> Option<ExitCode> {
        // The runtime looks for signals before it wakes a timer.
        tokio::time::timeout(Duration::from_millis(1), self.next()).await.ok()
    }
}

/// Starts listening for SIGTERM, SIGINT and SIGHUP at once; the future ends at the first of them.
pub fn signalled() -> std::io::Result<impl Future<Output = ()>> {
    let mut signals = Signals::listen()?;
    Ok(async move {
        signals.next().await;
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
