//! The types of fields whose content binnacle passes on without reading it.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::marker::PhantomData;
use std::ops::Deref;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// A mapping of strings, such as labels or annotations.
pub type Strings = BTreeMap<String, String>;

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
