//! What the agent writes to standard output and standard error.

use std::io::{ErrorKind, IsTerminal, Write};

use anyhow::{Context, Result};
use binnacle_api::text::{LogWriter, Text};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

/// Writes to standard output. Text from elsewhere must pass through [`Text`] first, which makes it safe on a terminal.
pub fn print(bytes: &[u8]) -> Result<()> {
    let mut out = std::io::stdout().lock();
    match out.write_all(bytes).and_then(|()| out.flush()) {
        // A reader that has had enough, such as `head`, is no error.
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => written.context("writing the output"),
    }
}

/// Writes a line to standard error.
pub fn say(message: impl std::fmt::Display) {
    binnacle_daemon::log::write(Text::line(message).as_bytes());
}

/// Sends the log to standard error: as JSON lines for a daemon whose log is collected, and otherwise as plain text.
pub fn start_logging(is_daemon: bool) {
    binnacle_daemon::log::start();
    let layer = tracing_subscriber::fmt::layer()
        .with_writer(|| LogWriter(binnacle_daemon::log::writer()))
        .with_target(false)
        .log_internal_errors(false);
    let is_collected = is_daemon && !std::io::stderr().is_terminal();
    let layer = if is_collected { layer.json().flatten_event(true).boxed() } else { layer.without_time().boxed() };
    let own_crates = Targets::new().with_target("binnacle", tracing::Level::INFO);
    tracing_subscriber::registry().with(layer.with_filter(own_crates)).init();
}
