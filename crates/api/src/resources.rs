//! The custom resources of `opentelemetry.io`. These types are read, never written back: changes are JSON patches.
//!
//! `x-default` in a schema attribute is a default that the API server writes into the stored object.

mod allocator;
mod bridge;
mod collector;
mod common;
mod instrumentation;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::marker::PhantomData;
use std::ops::Deref;

pub use allocator::*;
pub use bridge::*;
pub use collector::*;
pub use common::*;
pub use instrumentation::*;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub type Strings = BTreeMap<String, String>;

pub type Instrumentation = Resource<InstrumentationSpec>;
pub type Collector = Resource<CollectorSpec>;
pub type Allocator = Resource<AllocatorSpec>;
pub type Bridge = Resource<BridgeSpec>;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Resource<Spec: Default> {
    pub metadata: Metadata,
    pub spec: Spec,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Metadata {
    pub name: String,
    pub namespace: String,
    pub uid: String,
    pub labels: Strings,
    pub annotations: Strings,
}

impl Metadata {
    pub fn annotation(&self, key: &str) -> Option<&str> {
        self.annotations.get(key).map(String::as_str)
    }

    /// `namespace/name`
    pub fn id(&self) -> String {
        format!("{}/{}", self.namespace, self.name)
    }
}

/// JSON that has the schema of `T` and is passed on as the user wrote it.
#[derive(Serialize, Deserialize)]
#[serde(transparent, bound = "")]
pub struct Json<T>(pub Value, #[serde(skip)] PhantomData<fn() -> T>);

impl<T> Deref for Json<T> {
    type Target = Value;

    fn deref(&self) -> &Value {
        &self.0
    }
}

impl<T> From<Value> for Json<T> {
    fn from(value: Value) -> Self {
        Self(value, PhantomData)
    }
}

/// Null, for a field that is not set.
impl<T> Default for Json<T> {
    fn default() -> Self {
        Value::Null.into()
    }
}

impl<T> Clone for Json<T> {
    fn clone(&self) -> Self {
        self.0.clone().into()
    }
}

impl<T> std::fmt::Debug for Json<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(f)
    }
}

impl<T: JsonSchema> JsonSchema for Json<T> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        T::schema_name()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        generator.subschema_for::<T>()
    }
}

/// The schema of a mapping with any content.
#[derive(JsonSchema)]
#[schemars(extend("x-kubernetes-preserve-unknown-fields" = true))]
pub struct AnyMapping {}
