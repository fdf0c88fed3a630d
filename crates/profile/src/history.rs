//! What a node remembers: its continuous profile, and how long its pods waited for a CPU.
//!
//! A [`Writer`] keeps that in a folder, as files that are called parts. Each part is a [`History`] of a few seconds or
//! minutes, and needs no other. [`read`] answers a [`Query`] by merging what it selects from the parts of its time.

mod encoding;
mod folder;
mod joiner;
mod query;
mod reader;
mod record;
#[cfg(test)]
mod tests;
mod writer;

pub use self::encoding::{decode, encode};
pub use self::joiner::Joiner;
pub use self::query::{PATH, Query};
pub use self::reader::read;
pub use self::record::{Culprit, History, Span, Waits};
pub use self::writer::{Limits, Writer};
