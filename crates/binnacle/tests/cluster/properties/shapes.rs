//! The schemas that objects are drawn from, and the small valid objects that each drawing starts with.

use std::sync::LazyLock;

use binnacle_api::crds::Kind;
use binnacle_api::schema;
use binnacle_plan::{Settings, admission};
use k8s_openapi::api::core::v1::PodSpec;
use serde_json::{Value, json};

use super::draw::{Drawer, Field};

/// Requests in flight.
pub const AT_ONCE: usize = 4;

pub const SIDECAR: &str = "{mode: sidecar, config: {receivers: {otlp: {protocols: {grpc: {}}}}, exporters: {debug: {}},
    extensions: {health_check: {}},
    service: {extensions: [health_check], pipelines: {traces: {receivers: [otlp], exporters: [debug]}}}}}";

pub const POD: &str = "{containers: [{name: app, image: 'app:1'}],
    volumes: [{name: data, emptyDir: {}}, {name: disk, persistentVolumeClaim: {claimName: a}}]}";

/// What the pools' values refer to.
pub const REFERRED: &str = "
{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {a: a}, binaryData: {binary: YQ==}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: a}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}";

static POD_SCHEMA: LazyLock<Value> = LazyLock::new(schema::of::<PodSpec>);
pub static PODS: LazyLock<Shape> = LazyLock::new(|| Shape::of(&POD_SCHEMA));
pub static INSTRUMENTATIONS: LazyLock<Shape> = LazyLock::new(|| Shape::of_kind(Kind::Instrumentation));
pub static COLLECTORS: LazyLock<Shape> = LazyLock::new(|| Shape::of_kind(Kind::Collector));

/// A schema, with its fields.
pub struct Shape {
    pub schema: &'static Value,
    pub fields: Vec<Field>,
}

impl Shape {
    fn of(schema: &'static Value) -> Self {
        Self { schema, fields: Field::all(schema) }
    }

    fn of_kind(kind: Kind) -> Self {
        Self::of(kind.spec_schema(kind.version()).unwrap())
    }

    /// The fields that fall to one case, so that all the cases together set every field.
    pub fn share(&self, case: usize, cases: usize) -> &[Field] {
        let bound = |case: usize| case * self.fields.len() / cases;
        &self.fields[bound(case)..bound(case + 1)]
    }

    /// A field under one of these top-level keys. Shallow fields are likelier, or volumes would crowd out the rest.
    fn pick(&self, drawer: &mut Drawer, keys: &[&str]) -> Field {
        let key = drawer.pick(keys);
        let fields: Vec<&Field> = self.fields.iter().filter(|field| field.path[0] == key).collect();
        let (first, second) = (drawer.pick(&fields), drawer.pick(&fields));
        if first.path.len() <= second.path.len() { first.clone() } else { second.clone() }
    }

    /// Gives good values to some fields under `keys`, and to the fields `given`. One of them may then get a slip.
    pub fn draw(
        &self,
        drawer: &mut Drawer,
        mut spec: Value,
        keys: &[&str],
        given: &[Field],
        slip_percent: usize,
    ) -> Value {
        let mut fields: Vec<Field> = (0..drawer.pick(&[1, 2, 4])).map(|_| self.pick(drawer, keys)).collect();
        fields.extend_from_slice(given);
        for field in &fields {
            let value = drawer.good(field);
            drawer.set(&mut spec, self.schema, field, value);
        }
        if drawer.percent(slip_percent) {
            let field = drawer.pick(&fields);
            let slips = drawer.slips(&field);
            let slip = drawer.pick(&slips);
            drawer.set(&mut spec, self.schema, &field, slip);
        }
        spec
    }
}

/// A number from the environment.
pub fn setting(name: &str, default: usize) -> usize {
    std::env::var(name).map_or(default, |text| text.parse().unwrap())
}

pub fn resource(kind: Kind, namespace: &str, name: &str, spec: Value) -> Value {
    let metadata = json!({"name": name, "namespace": namespace});
    json!({"apiVersion": kind.api_version(), "kind": kind.name(), "metadata": metadata, "spec": spec})
}

pub fn pod_of(namespace: &str, annotations: Value, spec: Value) -> Value {
    let metadata = json!({"name": "pod", "namespace": namespace, "annotations": annotations});
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec})
}

/// Whether the check at writing refuses the resource.
pub fn has_slip(kind: Kind, resource: &Value) -> bool {
    !admission::validate(kind, resource, None, &Settings::default()).errors.is_empty()
}
