//! What the preload library has said in a workload's pods.

use binnacle_api::Language;
use binnacle_api::verdict::Verdict;
use serde::Serialize;

use super::preloaded::{PreloadedContainer, PreloadedPod};

/// The most verdicts that are kept for one workload.
const MAX_VERDICTS: usize = 16;

/// A verdict, and where it was read.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct ReadVerdict {
    #[serde(flatten)]
    pub verdict: Verdict,
    pub source: Source,
}

/// Where a verdict was read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Source {
    /// In the log of the application's container, where the library wrote what it did.
    Log,
    /// In the termination message of the init container that copied the agent, before the application ran.
    Forecast,
}

/// The distinct verdicts of a workload's pods, with those that stood down first.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(transparent)]
pub struct Verdicts {
    read: Vec<ReadVerdict>,
    #[serde(skip)]
    missing: Vec<MissingVerdict>,
}

/// An agent of which a container's log says nothing. The library has not run, or the log has lost its start.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct MissingVerdict {
    pub injection: Language,
    pub container: String,
}

impl Verdicts {
    /// Those of a workload with these parts.
    pub fn union<'a>(parts: impl Iterator<Item = &'a Self>) -> Self {
        let mut whole = Self::default();
        for part in parts {
            part.read.iter().for_each(|read| whole.add(read.clone()));
            whole.missing.extend_from_slice(&part.missing);
        }
        whole
    }

    /// Adds what a pod's init containers forecast.
    pub fn add_forecasts(&mut self, pod: &PreloadedPod) {
        for verdict in &pod.forecasts {
            self.add(ReadVerdict { verdict: verdict.clone(), source: Source::Forecast });
        }
    }

    /// Adds the verdicts in the start of a container's log. They replace the forecasts for the same agent.
    pub fn add_log(&mut self, container: &PreloadedContainer, log: &str) {
        let mut unmentioned = container.languages.clone();
        for verdict in log.lines().filter_map(Verdict::parse).filter(|verdict| container.has_agent_of(verdict)) {
            unmentioned.retain(|language| *language != verdict.injection);
            self.read.retain(|ReadVerdict { verdict: known, source }| {
                *source == Source::Log || known.injection != verdict.injection || known.container != verdict.container
            });
            self.add(ReadVerdict { verdict, source: Source::Log });
        }
        let missing = |injection| MissingVerdict { injection, container: container.name.clone() };
        self.missing.extend(unmentioned.into_iter().map(missing));
    }

    /// The agents of which the logs that were read say nothing.
    pub fn missing(&self) -> &[MissingVerdict] {
        &self.missing
    }

    /// Every verdict.
    pub fn iter(&self) -> impl Iterator<Item = &ReadVerdict> {
        self.read.iter()
    }

    /// The first verdict by which an agent stood down.
    ///
    /// It counts even if another program in the container loaded the agent, since nothing tells which of the two is
    /// the application.
    pub fn stood_down(&self) -> Option<&Verdict> {
        self.iter().map(|read| &read.verdict).find(|verdict| verdict.stand_down().is_some())
    }

    fn add(&mut self, read: ReadVerdict) {
        if !self.read.contains(&read) {
            self.read.push(read);
            self.read.sort_by(|a, b| (&a.verdict.outcome, a).cmp(&(&b.verdict.outcome, b)));
            self.read.truncate(MAX_VERDICTS);
        }
    }
}
