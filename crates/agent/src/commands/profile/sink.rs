//! Where profiles go.

use std::fs::File;
use std::io::{IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result};
use binnacle_profile::{Format, Profile};

use crate::commands::{print, say};
use crate::otlp::Exporter;
use crate::profiler::Counts;

/// In a log, a line of progress comes only this often.
const QUIET_SECONDS: u64 = 10;

pub enum Sink {
    File(OutputFile),
    Otlp(Exporter),
}

pub struct OutputFile {
    path: PathBuf,
    /// `None` for standard output.
    file: Option<File>,
    /// It was made for this run, and has nothing in it yet.
    is_placeholder: bool,
    format: Format,
    started: Instant,
}

impl OutputFile {
    /// Fails before any time is spent. An earlier file stays as it is until there is a profile to replace it.
    pub fn open(path: &Path, format: Format) -> Result<Self> {
        let is_placeholder = path != "-" && !path.exists();
        let file = (path != "-").then(|| File::options().create(true).truncate(false).write(true).open(path));
        let file = file.transpose().with_context(|| format!("opening {}", path.display()))?;
        Ok(Self { path: path.into(), file, is_placeholder, format, started: Instant::now() })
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

    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        let Some(file) = &mut self.file else { return print(bytes) };
        // A pipe or a device cannot be truncated.
        drop(file.set_len(0));
        file.write_all(bytes).with_context(|| format!("writing {}", self.path.display()))?;
        self.is_placeholder = false;
        Ok(())
    }
}

impl Drop for OutputFile {
    fn drop(&mut self) {
        if self.is_placeholder {
            drop(std::fs::remove_file(&self.path));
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
            Self::File(mut output) => {
                output.write(&profile.write(output.format, title)?)?;
                say(format_args!("Wrote {}: {}.", output.path.display(), profile.summary()));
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
