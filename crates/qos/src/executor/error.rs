//! Why the state folder cannot be used.

use std::io;
use std::path::{Path, PathBuf};

/// A failure to open the saved originals or the audit.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A file or the folder cannot be read or written.
    #[error("{}: {cause}", path.display())]
    File { path: PathBuf, cause: io::Error },
    /// Another process has locked the folder.
    #[error("another binnacle-agent uses {}; stop that first", folder.display())]
    InUse { folder: PathBuf },
    /// A file has a format that this release does not know.
    #[error("{} is from a later release, of format {version}; use that release", path.display())]
    Newer { path: PathBuf, version: u32 },
    /// SQLite has failed.
    #[error("{}: {cause}", path.display())]
    Database { path: PathBuf, cause: rusqlite::Error },
}

impl Error {
    /// For `map_err`: names the file of an I/O error.
    pub(super) fn file(path: &Path) -> impl FnOnce(io::Error) -> Self {
        |cause| Self::File { path: path.into(), cause }
    }

    /// For `map_err`: names the file of an SQLite error.
    pub(super) fn database(path: &Path) -> impl FnOnce(rusqlite::Error) -> Self {
        |cause| Self::Database { path: path.into(), cause }
    }
}
