//! Leader election on a Lease, by the same rules as client-go, so that the two can share one.

use std::time::Duration;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::MicroTime;
use k8s_openapi::jiff::Timestamp;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep, timeout_at};

use crate::api::{self, Api, Resource};

const LEASES: Resource<'_> = Resource::new("coordination.k8s.io/v1", "leases");
/// How long a standby waits for a renewal before it takes over.
const LEASE_DURATION: Duration = Duration::from_secs(15);
/// How long the holder tries to renew. It gives up well before anyone else may take over.
const RENEW_DEADLINE: Duration = Duration::from_secs(10);
const RETRY_PERIOD: Duration = Duration::from_secs(2);

/// One candidate's view of a Lease.
pub struct Lease {
    api: Api,
    namespace: String,
    name: &'static str,
    identity: String,
    /// The Lease's spec when it was last read.
    observed_spec: Value,
    /// When that spec was first seen. A Lease expires by this, since the clocks of other machines are not trusted.
    observed_since: Instant,
    /// When the last successful claim began.
    renewed_at: Instant,
}

impl Lease {
    /// Makes a candidate, which sends no request yet. `identity` must differ from that of every other candidate.
    pub fn new(api: Api, namespace: &str, name: &'static str, identity: &str) -> Self {
        let now = Instant::now();
        Self {
            api,
            namespace: namespace.into(),
            name,
            identity: identity.into(),
            observed_spec: Value::Null,
            observed_since: now,
            renewed_at: now,
        }
    }

    /// Waits until this process holds the Lease.
    pub async fn acquire(&mut self) {
        loop {
            match self.claim().await {
                Ok(true) => return,
                Ok(false) => {}
                Err(error) => tracing::warn!(%error, "the Lease cannot be taken, so nothing is reconciled"),
            }
            sleep(RETRY_PERIOD).await;
        }
    }

    /// Keeps renewing the Lease, and returns once it is lost.
    pub async fn hold(&mut self) {
        loop {
            let deadline = self.renewed_at + RENEW_DEADLINE;
            let renew = async {
                sleep(RETRY_PERIOD).await;
                self.claim().await
            };
            match timeout_at(deadline, renew).await {
                Ok(Ok(true)) => {}
                Ok(Err(error)) => tracing::warn!(%error, "the Lease was not renewed"),
                Ok(Ok(false)) | Err(_) => return,
            }
        }
    }

    /// Gives the Lease up if this process holds it, so that a standby can take over at once.
    pub async fn release(&self) -> Result<(), api::Error> {
        let path = LEASES.path(&self.namespace, self.name);
        let Some(mut lease) = self.api.get(&path).await? else { return Ok(()) };
        if lease["spec"]["holderIdentity"] == *self.identity {
            lease["spec"]["holderIdentity"] = "".into();
            self.api.replace(&path, &lease).await?;
        }
        Ok(())
    }

    /// Takes or renews the Lease. Returns false if another process holds it.
    async fn claim(&mut self) -> Result<bool, api::Error> {
        let started = Instant::now();
        let path = LEASES.path(&self.namespace, self.name);
        let found = self.api.get(&path).await?;
        let exists = found.is_some();
        let mut lease = found.unwrap_or_else(|| json!({"metadata": {"name": self.name}}));
        if lease["spec"] != self.observed_spec {
            self.observed_spec = lease["spec"].clone();
            self.observed_since = Instant::now();
        }
        if self.is_held_by_another() {
            return Ok(false);
        }
        self.write_claim(&mut lease["spec"]);
        let written = if exists {
            self.api.replace(&path, &lease).await
        } else {
            self.api.create(&LEASES.path(&self.namespace, ""), &lease).await
        };
        match written {
            Ok(_) => {
                self.renewed_at = started;
                Ok(true)
            }
            Err(error) if error.is_conflict() => Ok(false),
            Err(error) => Err(error),
        }
    }

    fn is_held_by_another(&self) -> bool {
        let holder = holder_of(&self.observed_spec);
        let duration = Duration::from_secs(self.observed_spec["leaseDurationSeconds"].as_u64().unwrap_or_default());
        !holder.is_empty() && holder != self.identity && self.observed_since.elapsed() < duration
    }

    /// Changes a spec to say that this process holds the Lease, and has just renewed it.
    fn write_claim(&self, spec: &mut Value) {
        let now = json!(MicroTime(Timestamp::now()));
        if holder_of(spec) != self.identity {
            spec["leaseTransitions"] = spec["leaseTransitions"].as_i64().map_or(0, |count| count + 1).into();
            spec["acquireTime"] = now.clone();
            spec["holderIdentity"] = self.identity.as_str().into();
        }
        spec["renewTime"] = now;
        spec["leaseDurationSeconds"] = LEASE_DURATION.as_secs().into();
    }
}

fn holder_of(spec: &Value) -> &str {
    spec["holderIdentity"].as_str().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fake::{self, failure};

    fn held_by(holder: &str) -> (u16, String) {
        (
            200,
            json!({"spec": {"holderIdentity": holder, "leaseDurationSeconds": 15, "leaseTransitions": 3}}).to_string(),
        )
    }

    #[tokio::test]
    async fn a_lease_is_claimed_unless_another_holds_it_or_writes_first() {
        let written = (200, "{}".to_owned());
        for (script, is_claimed, write) in [
            (vec![failure(404), written.clone()], true, Some(("POST", 0))),
            (vec![held_by(""), written.clone()], true, Some(("PUT", 4))),
            (vec![held_by("us"), written], true, Some(("PUT", 3))),
            (vec![held_by(""), failure(409)], false, Some(("PUT", 4))),
            (vec![held_by("them")], false, None),
        ] {
            let (client, seen) = fake::client(script);
            let mut lease = Lease::new(Api::with_client(client), "system", "leader", "us");
            assert_eq!(lease.claim().await.unwrap(), is_claimed);
            let seen = seen.lock();
            let sent = seen.get(1).map(|seen| {
                let lease: Value = serde_json::from_str(seen.request.body()).unwrap();
                assert_eq!(holder_of(&lease["spec"]), "us");
                (seen.request.method().as_str(), lease["spec"]["leaseTransitions"].as_i64().unwrap())
            });
            assert_eq!(sent, write);
        }
    }

    #[tokio::test(start_paused = true)]
    async fn a_lease_that_is_not_renewed_is_taken_over_after_its_duration() {
        let (client, _) = fake::client(vec![held_by("them"); 20]);
        let started = Instant::now();
        Lease::new(Api::with_client(client), "system", "leader", "us").acquire().await;
        assert_eq!(started.elapsed().as_secs(), 16);
    }
}
