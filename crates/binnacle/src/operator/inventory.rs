//! The leader's recorder: it checks what the nodes report, and keeps the findings in WorkloadInventories.
//!
//! ```text
//!                         +--> check: new entries against one node's pods --+
//! watch --> the backlog --+         | a dispute, or a failure               +--> writer --> the survey is woken
//!                         |         v                                       |
//!                         +--> rescan: all pods of a namespace -------------+
//!                                   ^
//!               the start, and each interval: all namespaces
//! ```
//!
//! Beside that, `agents` deletes the reports that no agent keeps up, and `presence` tells a rescan what may expire.

mod agents;
mod backlog;
mod presence;
mod recorder;
mod reports;
mod writer;

use std::time::Duration;

use binnacle_daemon::api::Api;
use binnacle_plan::Settings;
use tokio::time::sleep;

use self::recorder::Recorder;
use self::reports::WatchedReports;
use super::changes::Changes;
use super::metrics::Metrics;

/// The least time between two surveys for changed findings.
const MIN_PAUSE_FOR_FINDINGS: Duration = Duration::from_secs(5);
/// The same for changes of telemetry, which only a metric waits for.
const MIN_PAUSE_FOR_TELEMETRY: Duration = Duration::from_secs(30);
/// What each reported container adds to those. It is about ten times what it costs a survey.
const PAUSE_FOR_CONTAINER: Duration = Duration::from_millis(5);
/// So many of the survey's intervals lie between two rescans of all namespaces.
const SURVEYS_IN_INTERVAL: u32 = 3;

/// The inventory's side of one term as leader.
pub struct Inventory<'a> {
    pub api: &'a Api,
    pub settings: &'a Settings,
    pub metrics: &'a Metrics,
    /// The namespace of the agents' pods, if it is known.
    pub agent_namespace: Option<&'a str>,
    /// The signal that starts a survey of the fleet.
    pub survey: Changes,
    /// The time between surveys while nothing changes.
    pub survey_interval: Duration,
}

impl Inventory<'_> {
    /// Records findings for as long as the future runs. It returns at once if the inventory is off.
    pub async fn run(&self) {
        if !self.settings.inventory {
            return;
        }
        let reports = WatchedReports::default();
        let watch = reports.watch(self.api, &self.settings.scope);
        let recorder = Recorder::new(self.api, self.settings, self.metrics, &reports);
        let agents = async {
            if let Some(namespace) = self.agent_namespace {
                agents::delete_abandoned_reports(self.api, namespace, &reports).await;
            }
        };
        tokio::join!(
            watch,
            agents,
            recorder.run(self.survey_interval.saturating_mul(SURVEYS_IN_INTERVAL)),
            self.wake_survey(recorder.changed_findings(), MIN_PAUSE_FOR_FINDINGS, &reports),
            self.wake_survey(reports.changed_telemetry(), MIN_PAUSE_FOR_TELEMETRY, &reports),
        );
    }

    /// Passes changes on to the survey, and the more rarely the larger the fleet, in which something always changes.
    async fn wake_survey(&self, changes: &Changes, min_pause: Duration, reports: &WatchedReports) {
        loop {
            changes.next().await;
            self.survey.raise();
            let containers = reports.container_count().try_into().unwrap_or(u32::MAX);
            sleep(min_pause + PAUSE_FOR_CONTAINER * containers).await;
        }
    }
}
