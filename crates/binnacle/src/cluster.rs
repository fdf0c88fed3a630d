//! What the commands and the operator both need from a cluster.

pub mod access;
pub mod authorship;
pub mod encoding;
pub mod events;
pub mod installation;
pub mod limit_ranges;
pub mod lookup;
pub mod published;
pub mod survey;
