//! Why TLS could not be set up.

use std::path::PathBuf;

/// A certificate, a key or a setting that cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A file cannot be read.
    #[error("reading {path}: {cause}")]
    File { path: PathBuf, cause: std::io::Error },
    /// The text is not PEM.
    #[error("the certificate or its key is not valid PEM: {0}")]
    Pem(#[from] rustls::pki_types::pem::Error),
    /// rustls refuses it, as when the key is not the certificate's.
    #[error("the certificate, its key or the TLS settings cannot be used: {0}")]
    Unusable(#[from] rustls::Error),
    /// A new certificate cannot be made.
    #[error("making a certificate: {0}")]
    Issue(#[from] rcgen::Error),
}
