//! What is known of each sampled process. Its metadata is read at first sight and again on exec, and stays until its exit.

mod image;
mod metadata;
pub mod perf_map;
mod rereads;
mod table;

pub use self::image::{Image, LoadedFile, Place};
pub use self::metadata::{ContainerEnricher, Enricher, Process};
pub use self::table::{ProcessView, SubscriptionId, Table};
