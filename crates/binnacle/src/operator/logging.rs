//! The operator's log. It goes to standard error, so that standard output has only the line `ready`.

use anyhow::{Result, bail};
use binnacle_api::text::LogWriter;
use binnacle_daemon::log;
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

/// What is logged, and how.
pub struct Options {
    /// The most verbose level that is written.
    pub level: Level,
    /// How a line looks.
    pub format: Format,
}

/// How a line of the log looks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// One JSON object.
    Json,
    /// Plain text, for people.
    Console,
}

impl Format {
    /// Parses the name of a zap encoder.
    pub fn parse(encoder: &str) -> Result<Self> {
        match encoder {
            "json" => Ok(Self::Json),
            "console" => Ok(Self::Console),
            _ => bail!("{encoder:?} is neither json nor console"),
        }
    }
}

/// Parses a zap level: a name, or a number for a verbosity.
pub fn parse_level(text: &str) -> Result<Level> {
    match text.to_lowercase().as_str() {
        "info" | "0" => Ok(Level::INFO),
        "warn" => Ok(Level::WARN),
        "error" | "panic" => Ok(Level::ERROR),
        "debug" => Ok(Level::DEBUG),
        verbosity if verbosity.parse::<u8>().is_ok() => Ok(Level::DEBUG),
        _ => bail!("{text:?} is not debug, info, warn or error"),
    }
}

/// Starts the log for the whole process.
pub fn start(options: &Options) {
    log::start();
    // Libraries' errors reach us as values, and are logged with their context.
    let filter = Targets::new().with_target("binnacle", options.level);
    let layer = tracing_subscriber::fmt::layer()
        .with_writer(|| LogWriter(log::writer()))
        .with_target(false)
        .log_internal_errors(false);
    let layer = match options.format {
        Format::Json => layer.json().flatten_event(true).boxed(),
        Format::Console => layer.boxed(),
    };
    tracing_subscriber::registry().with(layer.with_filter(filter)).init();
}
