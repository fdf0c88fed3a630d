//! Leader election on a Lease, by the same rules as client-go, so that the two can share one.

use std::time::Duration;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::MicroTime;
use k8s_openapi::jiff::Timestamp;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep, timeout_at};

use crate::api::{self, Api, Resource};

const LEASES: Resource<'_> = Resource("coordination.k8s.io/v1", "leases");
const DURATION: Duration = Duration::from_secs(15);
/// The holder gives up well before anyone else may take over.
const RENEW_DEADLINE: Duration = Duration::from_secs(10);
const RETRY: Duration = Duration::from_secs(2);

pub struct Lease {
    api: Api,
    namespace: String,
    name: &'static str,
    identity: String,
    /// The Lease's spec, and since when it has been seen so. Clocks of other machines are not trusted.
    observed: (Value, Instant),
    renewed: Instant,
}

impl Lease {
    pub fn new(api: Api, namespace: &str, name: &'static str, identity: &str) -> Self {
        let now = Instant::now();
        Self {
            api,
            namespace: namespace.into(),
            name,
            identity: identity.into(),
            observed: (Value::Null, now),
            renewed: now,
        }
    }

    /// Takes or renews it. False if another process holds it.
    async fn claim(&mut self) -> Result<bool, api::Error> {
        let (path, started) = (LEASES.path(&self.namespace, self.name), Instant::now());
        let found = self.api.get(&path).await?;
        let mut lease = found.clone().unwrap_or_else(|| json!({"metadata": {"name": self.name}}));
        let spec = &mut lease["spec"];
        if *spec != self.observed.0 {
            self.observed = (spec.clone(), Instant::now());
        }
        let now = json!(MicroTime(Timestamp::now()));
        let holder = spec["holderIdentity"].as_str().unwrap_or_default();
        if holder != self.identity {
            let duration = Duration::from_secs(spec["leaseDurationSeconds"].as_u64().unwrap_or_default());
            if !holder.is_empty() && self.observed.1.elapsed() < duration {
                return Ok(false);
            }
            spec["leaseTransitions"] = spec["leaseTransitions"].as_i64().map_or(0, |count| count + 1).into();
            spec["acquireTime"] = now.clone();
            spec["holderIdentity"] = self.identity.as_str().into();
        }
        (spec["renewTime"], spec["leaseDurationSeconds"]) = (now, DURATION.as_secs().into());
        let written = match found {
            Some(_) => self.api.replace(&path, &lease).await,
            None => self.api.create(&LEASES.path(&self.namespace, ""), &lease).await,
        };
        match written {
            Ok(_) => self.renewed = started,
            Err(error) if error.is_conflict() => return Ok(false),
            Err(error) => return Err(error),
        }
        Ok(true)
    }

    /// Returns once this process holds it.
    pub async fn acquire(&mut self) {
        loop {
            match self.claim().await {
                Ok(true) => return,
                Ok(false) => {}
                Err(error) => tracing::warn!(%error, "the Lease cannot be taken, so nothing is reconciled"),
            }
            sleep(RETRY).await;
        }
    }

    /// Renews it, and returns once it is lost.
    pub async fn hold(&mut self) {
        loop {
            let deadline = self.renewed + RENEW_DEADLINE;
            let renew = async {
                sleep(RETRY).await;
                self.claim().await
            };
            match timeout_at(deadline, renew).await {
                Ok(Ok(true)) => {}
                Ok(Err(error)) => tracing::warn!(%error, "the Lease was not renewed"),
                Ok(Ok(false)) | Err(_) => return,
            }
        }
    }

    /// Lets a standby take over at once.
    pub async fn release(&self) -> Result<(), api::Error> {
        let path = LEASES.path(&self.namespace, self.name);
        if let Some(mut lease) =
            self.api.get(&path).await?.filter(|lease| lease["spec"]["holderIdentity"] == *self.identity)
        {
            lease["spec"]["holderIdentity"] = "".into();
            self.api.replace(&path, &lease).await?;
        }
        Ok(())
    }
}
