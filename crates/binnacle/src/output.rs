//! Writes to standard output and standard error.

use std::fmt::Display;
use std::io::{ErrorKind, Read, Write};

use anyhow::{Context, Result};
use binnacle_api::text::Text;

/// How many things a message names before it only counts the rest.
const MAX_NAMES_SHOWN: usize = 5;

/// Writes to standard output. A reader that has had enough, such as `head`, is no error.
pub fn print(text: impl Into<Text>) -> Result<()> {
    print_from(&mut text.into().as_bytes())
}

/// Does the same with text that is safe for a terminal, and may be too large to hold.
pub fn print_from(text: &mut impl Read) -> Result<()> {
    let mut out = std::io::stdout().lock();
    match std::io::copy(text, &mut out).and_then(|_| out.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error).context("writing the output"),
        _ => Ok(()),
    }
}

/// Writes one line to standard error, after a label such as `warning`.
pub fn report(label: &str, message: impl Display) {
    binnacle_daemon::log::write(Text::line(format_args!("{label}: {message}")).as_bytes());
}

/// The first few names, and the number of the others.
pub fn some_of(names: &[&str]) -> String {
    if names.len() <= MAX_NAMES_SHOWN {
        return names.join(", ");
    }
    format!("{} and {} more", names[..MAX_NAMES_SHOWN].join(", "), names.len() - MAX_NAMES_SHOWN)
}
