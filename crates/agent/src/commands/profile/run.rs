//! Passes one subscription's profiles to a sink, until something ends the sampling.

use std::future::pending;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use binnacle_daemon::shutdown::Signals;
use binnacle_profile::Profile;
use tokio::time::{Instant, MissedTickBehavior, interval_at, sleep};

use super::sink::Sink;
use super::target::Target;
use crate::metrics::ProfileMetrics;
use crate::pods::Pods;
use crate::profiler::Subscription;

/// The command's own sampling.
pub struct Run {
    /// Where the profiles come from.
    pub subscription: Arc<Subscription>,
    /// Where they go.
    pub sink: Sink,
    /// The pods whose attributes they get.
    pub pods: Option<Arc<Pods>>,
    /// Whether only those pods are sampled.
    pub filters_by_pod: bool,
    /// How long to sample at most.
    pub duration: Option<Duration>,
    /// The metrics that each profile updates.
    pub metrics: Arc<ProfileMetrics>,
}

impl Run {
    /// Samples until the end, and delivers the last profile. If a signal ended it, gives the exit status for that signal.
    pub async fn until_end(self, signals: &mut Signals, target: &mut Target) -> Result<Option<ExitCode>> {
        self.sink.announce(target.title(), self.subscription.frequency());
        let signal = self.tick_until(self.end(signals, target)).await?;
        self.subscription.stop().await?;
        let profile = self.take().await?;
        self.sink.finish(&profile, target.title()).await?;
        Ok(signal)
    }

    /// Runs the target, and returns when it has ended, the time is up, or a signal has come.
    async fn end(&self, signals: &mut Signals, target: &mut Target) -> Result<Option<ExitCode>> {
        let filtered = self.pods.clone().filter(|_| self.filters_by_pod);
        // This is a task of its own, so that new pods do not wait while a profile is named.
        let following = tokio::spawn(follow_pods(filtered, self.subscription.clone()));
        let time_is_up = async {
            match self.duration {
                Some(duration) => sleep(duration).await,
                None => pending().await,
            }
        };
        tokio::select! {
            biased;
            failure = following => Err(failure?),
            status = signals.next() => Ok(Some(status)),
            () = time_is_up => Ok(None),
            outcome = target.run() => outcome.map(|()| None),
        }
    }

    /// A tick that has begun is finished first, so that its profile is not lost.
    async fn tick_until<T>(&self, end: impl Future<Output = Result<T>>) -> Result<T> {
        let interval = self.sink.interval();
        let mut ticks = interval_at(Instant::now() + interval, interval);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let mut end = std::pin::pin!(end);
        loop {
            tokio::select! {
                outcome = &mut end => return outcome,
                _ = ticks.tick() => self.tick().await?,
            }
        }
    }

    async fn tick(&self) -> Result<()> {
        match &self.sink {
            Sink::File(file) => file.show_progress(self.subscription.counts().taken),
            Sink::Otlp { exporter, .. } => exporter.send(&self.take().await?),
        }
        Ok(())
    }

    async fn take(&self) -> Result<Profile> {
        let mut profile = self.subscription.take().await?;
        self.metrics.observe(&profile, &self.subscription.counts());
        if let Some(pods) = &self.pods {
            pods.enrich(&mut profile);
        }
        Ok(profile)
    }
}

/// Keeps the kernel's filter in step with the pods, if there are any to follow. It returns only with a failure.
async fn follow_pods(pods: Option<Arc<Pods>>, subscription: Arc<Subscription>) -> anyhow::Error {
    let Some(pods) = pods else { return pending().await };
    loop {
        match subscription.set_pods(&pods.cgroup_uids()) {
            Ok(()) => pods.changed().await,
            Err(error) => return error,
        }
    }
}
