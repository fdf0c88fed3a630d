//! Sends profiles over OTLP, through a bounded queue, with the retries that the specification asks for.
//!
//! `encode` turns a profile into requests, and `exporter` queues their bodies. One task takes them from the queue, and
//! `retry` has `transport` post each until it is accepted or given up. `grpc` and `http_protobuf` hold what differs
//! between the two protocols.

mod connections;
mod encode;
mod exporter;
mod grpc;
mod http_protobuf;
mod outcome;
mod retry;
mod rpc_status;
mod settings;
mod tls_files;
mod transport;

pub use self::exporter::Exporter;
pub use self::settings::Settings;
