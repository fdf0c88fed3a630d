//! What is known of each sampled process. Its metadata is read at first sight and again on exec, and stays until its exit.

mod image;
mod loaded_file;
mod metadata;
pub mod perf_map;
pub(crate) mod remote;
mod rereads;
mod table;

pub use self::image::{Assembly, Image, Place};
pub use self::loaded_file::LoadedFile;
pub use self::metadata::{ContainerEnricher, Enricher, Process};
pub use self::remote::{Remote, as_pointer};
pub use self::table::{ProcessView, SubscriptionId, Table};
