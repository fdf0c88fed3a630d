//! Where profiles go.

use std::io::{IsTerminal, Write};
use std::time::{Duration, Instant};

use anyhow::Result;
use binnacle_profile::{Output, Profile};

use crate::console::say;
use crate::otlp::Exporter;

const PROGRESS_INTERVAL: Duration = Duration::from_secs(1);
/// In a log, a line of progress comes only once in so many seconds.
const LOGGED_PROGRESS_SECONDS: u64 = 10;

/// Where profiles go.
pub enum Sink {
    /// One profile is written at the end.
    File(OutputFile),
    /// A profile is sent at each interval.
    Otlp { exporter: Exporter, interval: Duration },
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
        Self::File(OutputFile { output, started: Instant::now() })
    }

    /// How often it shows progress, or sends a profile.
    pub fn interval(&self) -> Duration {
        match self {
            Self::File(_) => PROGRESS_INTERVAL,
            Self::Otlp { interval, .. } => *interval,
        }
    }

    /// Tells the user that the sampling has begun.
    pub fn announce(&self, title: &str, frequency: u32) {
        match self {
            Self::File(_) => say(format_args!("Sampling {title} at {frequency} Hz. Ctrl-C stops and writes the file.")),
            Self::Otlp { exporter, .. } => tracing::info!(frequency, endpoint = exporter.endpoint, "sampling {title}"),
        }
    }

    /// Delivers the last profile.
    pub async fn finish(self, profile: &Profile, title: &str) -> Result<()> {
        match self {
            Self::File(OutputFile { output, .. }) => {
                let summary = format!("Wrote {}: {}.", output.path.display(), profile.summary());
                output.write(profile, title)?;
                say(summary);
                if profile.samples.is_empty() {
                    say("Only time on a CPU is sampled, so the processes were idle or too brief.");
                }
            }
            Self::Otlp { exporter, .. } => {
                exporter.send(profile);
                exporter.flush().await;
            }
        }
        Ok(())
    }
}
