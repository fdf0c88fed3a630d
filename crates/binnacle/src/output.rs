//! Writes to standard output and standard error.

use std::fmt::Display;
use std::io::{ErrorKind, Write};

use anyhow::{Context, Result};
use binnacle_api::text::Text;

/// Writes to standard output. A reader that has had enough, such as `head`, is no error.
pub fn print(text: impl Into<Text>) -> Result<()> {
    let mut out = std::io::stdout().lock();
    match out.write_all(text.into().as_bytes()).and_then(|()| out.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error).context("writing the output"),
        _ => Ok(()),
    }
}

/// Writes one line to standard error, after a label such as `warning`.
pub fn report(label: &str, message: impl Display) {
    binnacle_daemon::log::write(Text::line(format_args!("{label}: {message}")).as_bytes());
}
