//! InstrumentationPolicy: which pods get what, with no annotation on them.
//!
//! A doc comment on a type with a schema becomes a description in the CRD. Plain comments stay out of it.

mod labels;
mod spec;
mod status;
mod window;

use serde_json::{Value, json};

pub use self::labels::{Expression, Labels, Operator};
pub use self::spec::{
    AUTO_STANDS_ALONE, DURATION, LanguageChoice, NAME_OR_PREFIX, REFERENCE, SPEC_SCHEMA, Selector, Spec, Workload,
};
pub use self::status::{Policy, Status};
pub use self::window::{Day, TIME_OF_DAY, UTC_OFFSET, Window};
use crate::crd_parts::{Column, cluster_scoped_crd};
use crate::schema;

/// The group and version of binnacle's own resources.
pub const API_VERSION: &str = "binnacle.dev/v1alpha1";
/// The kind of a policy.
pub const KIND: &str = "InstrumentationPolicy";
/// The name of policies in API paths and in RBAC rules.
pub const PLURAL: &str = "instrumentationpolicies";

/// The CustomResourceDefinition of policies.
pub fn crd() -> Value {
    let names = json!({"kind": KIND, "plural": PLURAL, "singular": KIND.to_lowercase(), "shortNames": ["instpolicy"]});
    let columns = [
        Column { name: "Preview", data_type: "boolean", path: ".spec.preview" },
        Column { name: "Matched", data_type: "integer", path: ".status.matched" },
        Column { name: "Injected", data_type: "integer", path: ".status.injected" },
        Column { name: "Refused", data_type: "integer", path: ".status.refused" },
        Column { name: "Message", data_type: "string", path: ".status.message" },
    ];
    cluster_scoped_crd(names, &columns, &SPEC_SCHEMA, Some(schema::of::<Status>()))
}
