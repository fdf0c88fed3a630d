//! Passes one subscription's profiles to a sink, until something ends the sampling.

use std::future::pending;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use binnacle_daemon::shutdown::Signals;
use binnacle_profile::Profile;
use tokio::task::JoinHandle;
use tokio::time::{Instant, MissedTickBehavior, interval_at, sleep};

use super::sink::Sink;
use super::target::Target;
use crate::pods::{Pods, cgroup_uids};
use crate::profiler::{ProfileMetrics, Subscription};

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
    pub async fn until_end(mut self, signals: &mut Signals, target: &mut Target) -> Result<Option<ExitCode>> {
        self.sink.announce(target.title(), self.subscription.frequency(), self.subscription.event());
        let filtered = self.pods.clone().filter(|_| self.filters_by_pod);
        // This is a task of its own, so that new pods do not wait while a profile is named.
        let following = tokio::spawn(follow_pods(filtered, self.subscription.clone()));
        let signal = self.tick_until(end(following, self.duration, signals, target)).await?;
        self.subscription.stop().await?;
        let profile = take(&self.subscription, &self.metrics).await?;
        self.sink.finish(profile, self.pods.as_deref(), target.title()).await?;
        Ok(signal)
    }

    /// A tick that has begun is finished first, so that its profile is not lost.
    async fn tick_until<T>(&mut self, end: impl Future<Output = Result<T>>) -> Result<T> {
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

    async fn tick(&mut self) -> Result<()> {
        match &mut self.sink {
            Sink::File(file) => file.show_progress(self.subscription.counts().taken),
            Sink::Continuous(sinks) => {
                sinks.deliver(take(&self.subscription, &self.metrics).await?, self.pods.as_deref()).await?
            }
        }
        Ok(())
    }
}

/// Runs the target, and returns when it has ended, the time is up, a signal has come, or following the pods has failed.
async fn end(
    following: JoinHandle<anyhow::Error>,
    duration: Option<Duration>,
    signals: &mut Signals,
    target: &mut Target,
) -> Result<Option<ExitCode>> {
    let time_is_up = async {
        match duration {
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

async fn take(subscription: &Arc<Subscription>, metrics: &ProfileMetrics) -> Result<Profile> {
    let profile = subscription.take().await?;
    metrics.observe(&profile, &subscription.counts());
    Ok(profile)
}

/// Keeps the kernel's filter in step with the pods, if there are any to follow. It returns only with a failure.
async fn follow_pods(pods: Option<Arc<Pods>>, subscription: Arc<Subscription>) -> anyhow::Error {
    let Some(pods) = pods else { return pending().await };
    loop {
        match subscription.set_pods(&cgroup_uids(&pods.list(None))) {
            Ok(()) => pods.changed().await,
            Err(error) => return error,
        }
    }
}
