//! The Secret in which the replicas share the certificate.

use std::time::{Instant, SystemTime};

use anyhow::{Context, Result};
use binnacle_daemon::api::{Api, MANAGER};
use binnacle_daemon::tls::Identity;
use binnacle_daemon::tls::rotation::{Rotation, Stored};
use serde_json::{Value, json};

use super::names::Names;
use crate::cluster::encoding::{decode, encode};
use crate::well_known::{SECRETS, SERVICES};

const CERTIFICATE: &str = "tls.crt";
const KEY: &str = "tls.key";
const BUNDLE: &str = "ca.crt";

/// Makes the Secret `name` hold what the rotation asks for, and returns that. `published` is the webhooks' CA bundle.
pub async fn update(api: &Api, names: &Names, name: &str, rotation: &Rotation, published: &str) -> Result<Stored> {
    let path = SECRETS.path(&names.namespace, name);
    let secret = match api.get(&path).await? {
        Some(secret) => secret,
        None => create(api, names, name).await?,
    };
    let found = read(&secret, name);
    let desired = rotation.desired(&found, published, SystemTime::now(), Instant::now())?;
    if desired == found {
        return Ok(desired);
    }
    let patch = json!({
        "metadata": {"resourceVersion": secret["metadata"]["resourceVersion"]},
        "data": {
            CERTIFICATE: encode(&desired.identity.certificate),
            KEY: encode(&desired.identity.key),
            BUNDLE: encode(&desired.bundle),
        },
    });
    api.as_manager(MANAGER).merge(&path, &patch).await?;
    if desired.identity == found.identity {
        tracing::info!(secret = name, "changed the trusted certificates");
    } else {
        tracing::info!(secret = name, "issued a certificate");
    }
    Ok(desired)
}

/// What a Secret holds. A damaged value counts as missing, so that the rotation replaces it.
fn read(secret: &Value, name: &str) -> Stored {
    let text = |key: &str| {
        decode(&secret["data"][key]).unwrap_or_else(|error| {
            tracing::warn!(secret = name, key, %error, "a value of the Secret cannot be read, and will be replaced");
            String::new()
        })
    };
    Stored { identity: Identity { certificate: text(CERTIFICATE), key: text(KEY) }, bundle: text(BUNDLE) }
}

/// Creates an empty Secret, which Kubernetes deletes along with the Service.
async fn create(api: &Api, names: &Names, name: &str) -> Result<Value> {
    let Names { namespace, service, .. } = names;
    let owner = api.get(&SERVICES.path(namespace, service)).await?;
    let owner = owner.with_context(|| format!("there is no Service {namespace}/{service}"))?;
    let secret = json!({
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": {
            "name": name,
            "labels": {"app.kubernetes.io/name": "binnacle"},
            "ownerReferences": [{"apiVersion": "v1", "kind": "Service", "name": service, "uid": owner["metadata"]["uid"]}],
        },
    });
    // It is applied and not posted, since only so can RBAC confine creation to one name.
    Ok(api.apply(&SECRETS.path(namespace, name), &secret).await?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_damaged_value_counts_as_missing_and_spares_the_others() {
        let stored = read(&json!({"data": {CERTIFICATE: encode("certificate"), KEY: "/w=="}}), "test");
        assert_eq!([stored.identity.certificate, stored.identity.key, stored.bundle], ["certificate", "", ""]);
    }
}
