//! The pods that `check` makes. They meet restricted Pod Security and a quota, so that any namespace takes them.

use serde_json::{Value, json};

/// A pod with these containers and a generated name.
pub fn restricted(containers: Vec<Value>) -> Value {
    json!({
        "metadata": {"generateName": "binnacle-check-"},
        "spec": {
            "securityContext": {"runAsNonRoot": true, "seccompProfile": {"type": "RuntimeDefault"}},
            "containers": containers,
        },
    })
}

/// A container for such a pod.
pub fn container(name: &str, image: &str) -> Value {
    let amounts = json!({"cpu": "100m", "memory": "128Mi"});
    json!({
        "name": name,
        "image": image,
        "resources": {"requests": amounts, "limits": amounts},
        "securityContext": {
            "allowPrivilegeEscalation": false,
            "readOnlyRootFilesystem": true,
            "capabilities": {"drop": ["ALL"]},
        },
    })
}
