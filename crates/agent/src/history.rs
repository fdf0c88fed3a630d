//! Keeps the continuous profile and the pods' waits on the node, and answers queries about them.

mod recorder;
mod server;
mod waits;

pub use self::recorder::Recorder;
pub use self::server::HistoryApi;
