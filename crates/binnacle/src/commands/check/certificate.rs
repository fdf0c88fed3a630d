//! The certificate is valid for the Service, and every webhook's bundle vouches for it.

use std::collections::BTreeSet;
use std::time::{Duration, SystemTime};

use anyhow::Result;
use binnacle_api::json::Lenient;
use binnacle_daemon::tls::{Identity, trust};
use k8s_openapi::jiff::Timestamp;

use super::{Subject, Topic};
use crate::cluster::installation::{SECRETS, decoded};

const SOON: Duration = Duration::from_secs(14 * 24 * 60 * 60);

impl Subject<'_> {
    fn mounted_secret(&self) -> Option<&str> {
        let volumes = self.deployment.as_ref()?["spec"]["template"]["spec"]["volumes"].items();
        volumes.iter().find_map(|volume| volume["secret"]["secretName"].as_str())
    }

    pub(super) async fn certificate(&self, topic: &mut Topic) -> Result<String> {
        let issued = self.flag("cert-secret");
        let remedy = match issued {
            Some(_) => format!("a running operator mends this within seconds; see {}", self.logs()),
            None => "renew the certificate, and set certificate.caBundle to its authority; with cert-manager, see its Certificate's status".into(),
        };
        let webhooks =
            [&self.ours.configuration, &self.validating].into_iter().flat_map(|each| each["webhooks"].items());
        let bundles: BTreeSet<String> = webhooks.map(|webhook| decoded(&webhook["clientConfig"]["caBundle"])).collect();
        if bundles.iter().any(|bundle| trust::certificates(bundle).next().is_none()) {
            topic.fault("a webhook has no CA bundle, so the API server cannot call it", &remedy);
        }
        let Some(((namespace, service), name)) = self.ours.service().zip(issued.or(self.mounted_secret())) else {
            return Ok(
                "the webhooks have a CA bundle; the certificate is not in a Secret, so only the dry run tests it"
                    .into(),
            );
        };
        let secret = match self.api.get(&SECRETS.path(namespace, name)).await {
            Ok(Some(secret)) => secret,
            Ok(None) => {
                topic.fault(format_args!("Secret {namespace}/{name} is missing"), remedy);
                return Ok(String::new());
            }
            Err(error) => {
                topic.warn(
                    format_args!("Secret {namespace}/{name} was not read: {}", error.cause),
                    "run this as a user who may read it",
                );
                return Ok(String::new());
            }
        };
        let [certificate, key] = ["tls.crt", "tls.key"].map(|key| decoded(&secret["data"][key]));
        let (host, now) = (format!("{service}.{namespace}.svc"), SystemTime::now());
        let filled = bundles.iter().filter(|bundle| !bundle.is_empty());
        let distrust = filled.filter_map(|bundle| trust::verify(&certificate, bundle, &host, now).err()).next();
        let end = trust::expiry(&certificate).unwrap_or(now);
        let state = format!(
            "the one in Secret {namespace}/{name} is trusted until {}",
            Timestamp::try_from(end).unwrap_or(Timestamp::MAX)
        );
        let problem = distrust
            .map(|why| why.to_string())
            .or_else(|| Some(Identity { certificate, key }.check().err()?.to_string()));
        match problem {
            Some(why) => {
                topic.fault(format_args!("the certificate in Secret {namespace}/{name} is of no use: {why}"), remedy)
            }
            None if end < now + SOON => topic.warn(format_args!("{state}, which is within two weeks"), remedy),
            None => {}
        }
        Ok(state)
    }
}
