//! The custom resources of `opentelemetry.io`. These types are read, never written back: changes are JSON patches.
//!
//! They are also the source of the CRDs' schemas, which has three consequences:
//!
//! - A doc comment on a type or a field is its description in the CRD, unless `#[schemars(description = ...)]` gives
//!   another. A field without one means what it means in Kubernetes or in the OpenTelemetry Operator.
//! - `x-default` in a schema attribute is a default that the API server writes into the stored object.
//! - A type that derives only `JsonSchema` exists for its schema alone, and its values stay JSON.

mod allocator;
mod bridge;
mod collector;
mod common;
mod instrumentation;
mod object;
mod untyped;

pub use allocator::*;
pub use bridge::*;
pub use collector::*;
pub use common::*;
pub use instrumentation::*;
pub use object::*;
pub use untyped::*;

/// An Instrumentation.
pub type Instrumentation = Resource<InstrumentationSpec>;
/// An OpenTelemetryCollector, in v1beta1.
pub type Collector = Resource<CollectorSpec>;
/// A TargetAllocator.
pub type Allocator = Resource<AllocatorSpec>;
/// An OpAMPBridge.
pub type Bridge = Resource<BridgeSpec>;
