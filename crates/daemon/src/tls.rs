//! TLS: making a certificate, serving it, replacing it, and judging whether a client would trust it.

mod certificate;
mod client;
mod config;
mod error;
mod identity;
mod provider;
pub mod rotation;
pub mod trust;

pub use self::certificate::Certificate;
pub use self::client::ClientChain;
pub use self::config::{Policy, client_config};
pub use self::error::Error;
pub use self::identity::Identity;
pub(crate) use self::provider::provider;
