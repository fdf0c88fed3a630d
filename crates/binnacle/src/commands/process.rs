//! How a command runs its requests, and how it ends.

use std::process::ExitCode;

use anyhow::Result;

/// Runs a command's asynchronous part on the main thread.
pub fn block_on<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(work)
}

/// The exit status of a command that ran to its end: 1 if it found or left a problem, and otherwise 0.
pub fn exit_code(has_problem: bool) -> ExitCode {
    if has_problem { ExitCode::FAILURE } else { ExitCode::SUCCESS }
}
