//! How replicas that share one stored certificate replace it without a failed handshake.
//!
//! Each certificate is its own authority, so no signing key is kept. A new one is first stored, then added to the
//! clients' bundles beside the earlier ones, and served only once they have had time to notice. The earlier ones go
//! last.

use std::time::{Duration, Instant, SystemTime};

use super::error::Error;
use super::identity::Identity;
use super::trust;

const DAY: u64 = 24 * 60 * 60;
const LIFETIME: Duration = Duration::from_secs(365 * DAY);
const RENEW_BEFORE: Duration = Duration::from_secs(120 * DAY);
/// How long it takes for every API server to see a changed bundle.
const PROPAGATION_DELAY: Duration = Duration::from_secs(10);
/// How long it takes for every replica to switch, even one that lost the API server for a while.
const RETIREMENT_DELAY: Duration = Duration::from_secs(600);
const MAX_BUNDLE_CERTIFICATES: usize = 4;

/// What the replicas share.
#[derive(Clone, PartialEq, Eq)]
pub struct Stored {
    /// The newest certificate and its key.
    pub identity: Identity,
    /// The identity's certificate, and the earlier ones that a replica may still serve.
    pub bundle: String,
}

/// One replica's state in the rotation. It reads no clock: the caller passes the time in.
pub struct Rotation {
    host: String,
    /// The certificate that this replica serves.
    serving: Option<Stage>,
    /// A newer certificate that is in every client's bundle, and waits for the clients to notice.
    pending: Option<Stage>,
}

/// A certificate, and when it entered its stage of the rotation.
struct Stage {
    certificate: String,
    since: Instant,
}

impl Rotation {
    /// Starts a replica that serves nothing yet. `host` is the name that certificates must have.
    pub fn new(host: String) -> Self {
        Self { host, serving: None, pending: None }
    }

    /// Decides what should be stored, and issues a new certificate if the stored one is unusable or near its end.
    ///
    /// `published` is the clients' bundle, which still names what other replicas serve if the store was wiped. `date`
    /// is for certificates' validity, and `now` for the delays.
    pub fn desired(&self, stored: &Stored, published: &str, date: SystemTime, now: Instant) -> Result<Stored, Error> {
        let serving = self.serving.as_ref().map_or("", |stage| stage.certificate.as_str());
        if self.needs_renewal(&stored.identity, date) {
            let identity = Identity::self_signed_until(&self.host, date + LIFETIME)?;
            let bundle = merge_bundles(&[&identity.certificate, serving, &stored.bundle, published]);
            return Ok(Stored { identity, bundle });
        }
        let newest = stored.identity.certificate.as_str();
        let has_served_long = self.serving.as_ref().is_some_and(|stage| now - stage.since >= RETIREMENT_DELAY);
        let bundle = if serving == newest && has_served_long {
            merge_bundles(&[newest])
        } else if stored.bundle.contains(serving) {
            // Each replica keeps the stored order, or they would rewrite it in turn.
            merge_bundles(&[newest, &stored.bundle])
        } else {
            merge_bundles(&[newest, serving, &stored.bundle])
        };
        Ok(Stored { identity: stored.identity.clone(), bundle })
    }

    fn needs_renewal(&self, identity: &Identity, date: SystemTime) -> bool {
        let certificate = &identity.certificate;
        identity.check().is_err() || trust::verify(certificate, certificate, &self.host, date + RENEW_BEFORE).is_err()
    }

    /// Advances the rotation, and returns whether the caller must start to serve the stored identity.
    ///
    /// Call it whenever every client has the stored bundle.
    pub fn should_switch(&mut self, stored: &Stored, now: Instant) -> bool {
        let newest = &stored.identity.certificate;
        if self.pending.as_ref().is_some_and(|pending| pending.certificate != *newest) {
            self.pending = None;
        }
        // A replica that serves nothing yet has no reason to wait.
        if let Some(serving) = &self.serving {
            if serving.certificate == *newest {
                return false;
            }
            let pending = self.pending.get_or_insert_with(|| Stage { certificate: newest.clone(), since: now });
            if now - pending.since < PROPAGATION_DELAY {
                return false;
            }
        }
        self.serving = Some(Stage { certificate: newest.clone(), since: now });
        self.pending = None;
        true
    }

    /// Whether a newer certificate waits only for time to pass.
    pub fn is_about_to_switch(&self) -> bool {
        self.pending.is_some()
    }
}

/// Joins the first few distinct certificates of the bundles, in order.
fn merge_bundles(bundles: &[&str]) -> String {
    let mut merged: Vec<String> = Vec::new();
    for certificate in bundles.iter().flat_map(|bundle| trust::certificates(bundle)) {
        if merged.len() < MAX_BUNDLE_CERTIFICATES && !merged.contains(&certificate) {
            merged.push(certificate);
        }
    }
    merged.concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    const HOST: &str = "webhook.system.svc";

    fn wiped() -> Stored {
        Stored { identity: Identity { certificate: String::new(), key: String::new() }, bundle: String::new() }
    }

    /// Two replicas, and a client that sees a bundle 5 s late.
    #[test]
    fn what_is_served_is_always_trusted_and_the_old_certificate_goes_at_last() {
        type Fault = fn(&mut Stored, &mut SystemTime);
        let faults: [Fault; 3] = [
            |stored, _| *stored = wiped(),
            |stored, _| stored.identity.key = "garbage".into(),
            |_, date| *date += Duration::from_secs(250 * DAY),
        ];
        for fault in faults {
            let (start, mut date) = (Instant::now(), SystemTime::now());
            let mut replicas = [(); 2].map(|()| (Rotation::new(HOST.into()), String::new()));
            let (mut stored, mut history, mut first, mut writes) = (wiped(), vec![String::new()], String::new(), 0);
            for tick in 0..140 {
                let now = start + Duration::from_secs(tick * 5);
                if tick == 4 {
                    first = stored.identity.certificate.clone();
                    fault(&mut stored, &mut date);
                }
                let seen = history.last().unwrap().clone();
                for (rotation, serving) in &mut replicas {
                    let desired = rotation.desired(&stored, history.last().unwrap(), date, now).unwrap();
                    writes += usize::from(desired != stored);
                    stored = desired;
                    history.push(stored.bundle.clone());
                    if rotation.should_switch(&stored, now) {
                        serving.clone_from(&stored.identity.certificate);
                    }
                }
                for (_, serving) in replicas.iter().filter(|_| tick > 0) {
                    assert!(seen.contains(serving) && stored.bundle.contains(serving), "at {tick}");
                }
            }
            assert_ne!(stored.identity.certificate, first);
            assert_eq!(stored.bundle, stored.identity.certificate);
            assert!(replicas.iter().all(|(_, serving)| *serving == stored.bundle));
            assert_eq!(writes, 3, "the first issue, the second, and the retirement");
        }
    }
}
