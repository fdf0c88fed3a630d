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
    /// Starts to listen. From then on these signals do not end the process by themselves.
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

    /// The exit status for a signal that has come already, if one has.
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

/// Tells tasks to stop, and waits until they have.
#[derive(Default)]
pub struct Shutdown {
    phase: watch::Sender<Phase>,
}

/// A task's view of the shutdown, which waits until every one of these is dropped.
#[derive(Clone)]
pub struct Stopping {
    phase: watch::Receiver<Phase>,
}

impl Shutdown {
    /// Makes a handle for a task that the shutdown must wait for.
    pub fn handle(&self) -> Stopping {
        Stopping { phase: self.phase.subscribe() }
    }

    /// Announces that the process will stop. Servers still answer, and ask their clients to hang up afterwards.
    pub fn announce(&self) {
        self.phase.send_replace(Phase::Announced);
    }

    /// Tells every task to stop, and waits for them. Returns false if some were still running at the timeout.
    pub async fn drain(self, timeout: Duration) -> bool {
        self.phase.send_replace(Phase::Stopping);
        tokio::time::timeout(timeout, self.phase.closed()).await.is_ok()
    }
}

impl Stopping {
    /// Waits until the task must stop.
    pub async fn wait(&mut self) {
        // A dropped `Shutdown` means stop too.
        drop(self.phase.wait_for(|phase| *phase == Phase::Stopping).await);
    }

    pub(crate) fn is_announced(&self) -> bool {
        *self.phase.borrow() >= Phase::Announced
    }

    pub(crate) async fn announced(mut self) {
        drop(self.phase.wait_for(|phase| *phase >= Phase::Announced).await);
    }
}
