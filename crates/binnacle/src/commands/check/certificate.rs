//! The certificate is valid for the Service, and every webhook's bundle vouches for it.

use std::collections::BTreeSet;
use std::time::{Duration, SystemTime};

use binnacle_api::json::Lenient;
use binnacle_daemon::api::Api;
use binnacle_daemon::tls::{Identity, trust};
use k8s_openapi::jiff::Timestamp;
use serde_json::Value;

use super::installation::Installation;
use crate::cluster::encoding::{NotText, decode};
use crate::commands::findings::Topic;
use crate::well_known::SECRETS;

/// A certificate that expires within this time gets a warning.
const TWO_WEEKS: Duration = Duration::from_secs(14 * 24 * 60 * 60);

/// Checks the topic `certificate`.
pub async fn check(api: &Api, installation: &Installation, topic: &mut Topic) -> String {
    // With this flag the operator issues its own certificate. Without it, someone else's is mounted.
    let own_secret = installation.flag("cert-secret");
    let remedy = match own_secret {
        Some(_) => format!("a running operator mends this within seconds; see {}", installation.log_command()),
        None => "renew the certificate, and set certificate.caBundle to its authority; with cert-manager, see its Certificate's status".into(),
    };
    let mut bundles = BTreeSet::new();
    for field in ca_bundle_fields(installation) {
        match decode(field) {
            Ok(bundle) => drop(bundles.insert(bundle)),
            Err(why) => topic.fault(format_args!("a webhook's CA bundle is of no use: {why}"), &remedy),
        }
    }
    if bundles.iter().any(|bundle| trust::certificates(bundle).next().is_none()) {
        topic.fault("a webhook has no CA bundle, so the API server cannot call it", &remedy);
    }
    let secret_name = own_secret.or(mounted_secret(installation));
    let (Some((namespace, service)), Some(name)) = (installation.injector.service(), secret_name) else {
        return "the webhooks have a CA bundle; the certificate is not in a Secret, so only the dry run tests it"
            .into();
    };
    let title = format!("Secret {namespace}/{name}");
    let secret = match api.get(&SECRETS.path(namespace, name)).await {
        Ok(Some(secret)) => secret,
        Ok(None) => {
            topic.fault(format_args!("{title} is missing"), remedy);
            return String::new();
        }
        Err(error) => {
            topic.warn(format_args!("{title} was not read: {}", error.cause), "run this as a user who may read it");
            return String::new();
        }
    };

    let identity = match identity_in(&secret) {
        Ok(identity) => identity,
        Err(why) => {
            topic.fault(format_args!("the certificate in {title} is of no use: {why}"), remedy);
            return String::new();
        }
    };
    let now = SystemTime::now();
    let expiry = trust::expiry(&identity.certificate).unwrap_or(now);
    let state =
        format!("the one in {title} is trusted until {}", Timestamp::try_from(expiry).unwrap_or(Timestamp::MAX));
    if let Err(why) = verify(&identity, &bundles, &format!("{service}.{namespace}.svc"), now) {
        topic.fault(format_args!("the certificate in {title} is of no use: {why}"), remedy);
    } else if expiry < now + TWO_WEEKS {
        topic.warn(format_args!("{state}, which is within two weeks"), remedy);
    }
    state
}

/// The `caBundle` of each webhook, which is null if it has none.
fn ca_bundle_fields(installation: &Installation) -> impl Iterator<Item = &Value> {
    let configurations = [&installation.injector.configuration, &installation.validating];
    let webhooks = configurations.into_iter().flat_map(|each| each["webhooks"].items());
    webhooks.map(|webhook| &webhook["clientConfig"]["caBundle"])
}

fn identity_in(secret: &Value) -> Result<Identity, NotText> {
    let data = &secret["data"];
    Ok(Identity { certificate: decode(&data["tls.crt"])?, key: decode(&data["tls.key"])? })
}

fn mounted_secret(installation: &Installation) -> Option<&str> {
    installation.pod_spec()["volumes"].items().iter().find_map(|volume| volume["secret"]["secretName"].as_str())
}

/// Says why a handshake for `host` would fail, if a bundle does not vouch for the certificate or the key does not fit.
fn verify(identity: &Identity, bundles: &BTreeSet<String>, host: &str, now: SystemTime) -> Result<(), String> {
    for bundle in bundles.iter().filter(|bundle| !bundle.is_empty()) {
        trust::verify(&identity.certificate, bundle, host, now).map_err(|why| why.to_string())?;
    }
    identity.check().map_err(|why| why.to_string())?;
    Ok(())
}
