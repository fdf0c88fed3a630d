//! Stores each profile as a part of the history, with the waits of the same seconds.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use binnacle_profile::history::{History, Limits, Span, Writer};
use binnacle_profile::units::NANOS_PER_MILLI;
use binnacle_profile::{Event, Profile, State};
use binnacle_qos::node::Node;
use parking_lot::Mutex;

use super::waits::WaitRecorder;
use crate::pods::Pods;
use crate::profiler::ProfileMetrics;

/// The writer of a history's folder.
pub struct Recorder {
    writer: Arc<Mutex<Writer>>,
    waits: Option<WaitRecorder>,
    metrics: Arc<ProfileMetrics>,
}

impl Recorder {
    /// Opens a folder. With the pods' cgroups, it also starts to measure their waits.
    pub fn open(folder: &Path, limits: Limits, node: Option<Node>, metrics: &Arc<ProfileMetrics>) -> Result<Self> {
        let writer =
            Writer::open(folder, limits).with_context(|| format!("opening the history in {}", folder.display()))?;
        Ok(Self {
            writer: Arc::new(Mutex::new(writer)),
            waits: node.map(WaitRecorder::start),
            metrics: metrics.clone(),
        })
    }

    /// Stores a profile that has no attributes of pods yet. If that fails, only these seconds are lost, and counted.
    pub async fn record(&mut self, mut profile: Profile, pods: Option<&Pods>) -> Result<()> {
        if let Some(pods) = pods {
            pods.enrich_and_identify(&mut profile);
        }
        let span = Span {
            start_millis: profile.start_nanos / NANOS_PER_MILLI,
            end_millis: (profile.start_nanos + profile.duration_nanos).div_ceil(NANOS_PER_MILLI),
            has_blocked_time: profile.event.includes(State::Blocked),
            has_waits: self.waits.as_ref().is_some_and(WaitRecorder::knows_causes),
        };
        let samples = profile.samples.iter().map(|sample| sample.times.len() as u64).sum();
        let mut history = History { profile: profile.as_event(Event::Wall), spans: vec![span], ..History::default() };
        if let Some(waits) = &mut self.waits {
            waits.add_to(&mut history, span.end_millis, pods);
        }

        let (writer, metrics) = (self.writer.clone(), self.metrics.clone());
        let store = move || {
            let mut writer = writer.lock();
            if let Err(error) = writer.append(&history) {
                metrics.lose("history_failed", samples, &error.to_string());
            } else if let Err(error) = writer.join() {
                tracing::warn!(%error, "the history's parts could not be joined, so they take more room for now");
            }
            metrics.history_bytes.set(writer.bytes().cast_signed());
        };
        Ok(tokio::task::spawn_blocking(store).await?)
    }
}
