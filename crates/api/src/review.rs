//! InstrumentationReview: a question to the operator, from a command whose user may not read all that a plan needs.
//!
//! Like a SubjectAccessReview, it is never stored. The command creates one as a dry run, so the API server checks the
//! user's right to it, and the operator's webhook writes the answer into its status.

use serde_json::{Value, json};

use crate::crd_parts::namespaced_crd;

/// The kind of a review.
pub const KIND: &str = "InstrumentationReview";
/// The name of reviews in API paths and in RBAC rules.
pub const PLURAL: &str = "instrumentationreviews";

/// The CustomResourceDefinition of reviews. Only binnacle writes and reads their content, so it has no schema.
pub fn crd() -> Value {
    let names = json!({"kind": KIND, "plural": PLURAL, "singular": KIND.to_lowercase()});
    let open =
        |text: &str| json!({"type": "object", "description": text, "x-kubernetes-preserve-unknown-fields": true});
    let spec = open("What a `binnacle` command asks the operator. It is sent as a dry run, and never stored.");
    let mut crd = namespaced_crd(names, &[], &spec, None);
    // The API server drops the status of a new object if that is a subresource, so this one is a plain field.
    crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["status"] = open("The operator's answer.");
    crd
}
