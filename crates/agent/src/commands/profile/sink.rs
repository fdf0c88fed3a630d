//! Where profiles go.

use std::io::{IsTerminal, Write};
use std::time::{Duration, Instant};

use anyhow::Result;
use binnacle_profile::{Event, Output, Profile, Subject};

use crate::console::say;
use crate::history::Recorder;
use crate::otlp::Exporter;
use crate::pods::Pods;

const PROGRESS_INTERVAL: Duration = Duration::from_secs(1);
/// In a log, a line of progress comes only once in so many seconds.
const LOGGED_PROGRESS_SECONDS: u64 = 10;

/// Where profiles go.
pub enum Sink {
    /// One profile is written at the end.
    File(Box<OutputFile>),
    /// A profile is passed on at each interval.
    Continuous(Box<Continuous>),
}

/// What takes a daemon's profiles. It has at least one of the two.
pub struct Continuous {
    pub exporter: Option<Exporter>,
    pub history: Option<Recorder>,
    pub interval: Duration,
}

impl Continuous {
    /// Passes on a profile that has no attributes of pods yet.
    pub async fn deliver(&mut self, profile: Profile, pods: Option<&Pods>) -> Result<()> {
        let Some(history) = &mut self.history else {
            self.export(profile, pods);
            return Ok(());
        };
        let for_export = self.exporter.is_some().then(|| profile.clone().as_event(Event::Cpu));
        history.record(profile, pods).await?;
        if let Some(profile) = for_export {
            self.export(profile, pods);
        }
        Ok(())
    }

    fn export(&self, profile: Profile, pods: Option<&Pods>) {
        if let Some(exporter) = &self.exporter {
            exporter.send(&enriched(profile, pods));
        }
    }
}

fn enriched(mut profile: Profile, pods: Option<&Pods>) -> Profile {
    if let Some(pods) = pods {
        pods.enrich(&mut profile);
    }
    profile
}

/// The file that a profile is being gathered for.
pub struct OutputFile {
    output: Output,
    started: Instant,
}

impl OutputFile {
    /// Tells the user how far the sampling has come.
    pub fn show_progress(&self, samples: u64) {
        let seconds = self.started.elapsed().as_secs();
        let line = format!("{seconds} s: {samples} samples");
        if std::io::stderr().is_terminal() {
            drop(write!(std::io::stderr(), "{line}\r"));
        } else if seconds.is_multiple_of(LOGGED_PROGRESS_SECONDS) {
            say(line);
        }
    }
}

impl Sink {
    /// The sink for a file.
    pub fn file(output: Output) -> Self {
        Self::File(Box::new(OutputFile { output, started: Instant::now() }))
    }

    /// How often it shows progress, or sends a profile.
    pub fn interval(&self) -> Duration {
        match self {
            Self::File(_) => PROGRESS_INTERVAL,
            Self::Continuous(sinks) => sinks.interval,
        }
    }

    /// Whether a profile goes to standard output.
    pub fn uses_standard_output(&self) -> bool {
        matches!(self, Self::File(file) if file.output.is_standard_output())
    }

    /// Tells the user that the sampling has begun.
    pub fn announce(&self, title: &str, frequency: u32, event: Event) {
        match self {
            Self::File(_) if event == Event::OffCpu => {
                say(format_args!("Timing the waits of {title}. Ctrl-C stops and writes the file."))
            }
            Self::File(_) => say(format_args!("Sampling {title} at {frequency} Hz. Ctrl-C stops and writes the file.")),
            Self::Continuous(sinks) => {
                let endpoint = sinks.exporter.as_ref().map(|exporter| exporter.endpoint.as_str());
                tracing::info!(frequency, endpoint, history = sinks.history.is_some(), "sampling {title}");
            }
        }
    }

    /// Delivers the last profile, which has no attributes of pods yet.
    pub async fn finish(self, profile: Profile, pods: Option<&Pods>, title: &str) -> Result<()> {
        match self {
            Self::File(file) => {
                let profile = enriched(profile, pods);
                say(format_args!("Wrote {}.", file.output.write(Subject { title, profile: &profile, base: None })?));
                if profile.samples.is_empty() && profile.event == Event::Cpu {
                    say(
                        "Only time on a CPU is sampled, so the processes were idle or too brief. --event off-cpu shows what they wait for.",
                    );
                }
            }
            Self::Continuous(mut sinks) => {
                sinks.deliver(profile, pods).await?;
                if let Some(exporter) = sinks.exporter {
                    exporter.flush().await;
                }
            }
        }
        Ok(())
    }
}
