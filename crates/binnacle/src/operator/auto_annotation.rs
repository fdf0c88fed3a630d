//! Auto-annotation in a cluster: the webhook for what is written, and the sweep for what exists already.

mod namespace;
mod sweep;
mod webhook;

pub use self::sweep::Sweep;
pub use self::webhook::admit;
