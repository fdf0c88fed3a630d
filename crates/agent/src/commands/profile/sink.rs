//! Where profiles go.

use std::io::{IsTerminal, Write};
use std::time::Instant;

use anyhow::Result;
use binnacle_profile::{Output, Profile};

use crate::commands::say;
use crate::otlp::Exporter;
use crate::profiler::Counts;

/// In a log, a line of progress comes only this often.
const QUIET_SECONDS: u64 = 10;

pub enum Sink {
    File(OutputFile),
    Otlp(Exporter),
}

pub struct OutputFile {
    output: Output,
    started: Instant,
}

impl OutputFile {
    pub fn new(output: Output) -> Self {
        Self { output, started: Instant::now() }
    }

    pub fn show_progress(&self, counts: Counts) {
        let seconds = self.started.elapsed().as_secs();
        let line = format!("{seconds} s: {} samples", counts.taken);
        if std::io::stderr().is_terminal() {
            drop(write!(std::io::stderr(), "{line}\r"));
        } else if seconds.is_multiple_of(QUIET_SECONDS) {
            say(line);
        }
    }
}

impl Sink {
    pub fn announce(&self, title: &str, frequency: u32) {
        match self {
            Self::File(_) => say(format_args!("Sampling {title} at {frequency} Hz. Ctrl-C stops and writes the file.")),
            Self::Otlp(exporter) => tracing::info!(frequency, endpoint = exporter.endpoint, "sampling {title}"),
        }
    }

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
            Self::Otlp(exporter) => {
                exporter.send(profile);
                exporter.flush().await;
            }
        }
        Ok(())
    }
}
