//! How replicas that share one stored certificate replace it without a failed handshake.
//!
//! Each certificate is its own authority, so no signing key is kept. A new one is first stored, then added to the
//! clients' bundles beside the earlier ones, and served only once they have had time to notice. The earlier ones go last.

use std::time::{Duration, Instant, SystemTime};

use super::{Error, Identity, trust};

const DAY: u64 = 24 * 60 * 60;
const LIFETIME: Duration = Duration::from_secs(365 * DAY);
const RENEW_BEFORE: Duration = Duration::from_secs(120 * DAY);
/// For every API server to see a changed bundle.
const SETTLE: Duration = Duration::from_secs(10);
/// For every replica to switch, even one that lost the API server for a while.
const RETIRE: Duration = Duration::from_secs(600);
const MOST_TRUSTED: usize = 4;

/// What the replicas share.
#[derive(Clone, PartialEq, Eq)]
pub struct Stored {
    pub identity: Identity,
    /// The identity's certificate, and the earlier ones that a replica may still serve.
    pub bundle: String,
}

/// One replica's part.
pub struct Rotation {
    host: String,
    /// With the time of the switch to it.
    serving: Option<(String, Instant)>,
    /// A newer certificate, and since when every client has had it.
    trusted: Option<(String, Instant)>,
}

impl Rotation {
    pub fn new(host: String) -> Self {
        Self { host, serving: None, trusted: None }
    }

    /// What should be stored. `published` is the clients' bundle, which still names what runs if the store was wiped.
    pub fn wanted(&self, stored: &Stored, published: &str, date: SystemTime, now: Instant) -> Result<Stored, Error> {
        let certificate = &stored.identity.certificate;
        let is_good = stored.identity.check().is_ok()
            && trust::verify(certificate, certificate, &self.host, date + RENEW_BEFORE).is_ok();
        let identity =
            if is_good { stored.identity.clone() } else { Identity::self_signed_until(&self.host, date + LIFETIME)? };
        let serving = self.serving.as_ref().map_or("", |(certificate, _)| certificate);
        let is_settled = self.serving.as_ref().is_some_and(|(_, since)| now - *since >= RETIRE);
        let sources: &[&str] = match is_good {
            true if serving == identity.certificate && is_settled => &[serving],
            // Each replica keeps the stored order, or they would rewrite it in turn.
            true if stored.bundle.contains(serving) => &[&identity.certificate, &stored.bundle],
            true => &[&identity.certificate, serving, &stored.bundle],
            false => &[&identity.certificate, serving, &stored.bundle, published],
        };
        let mut bundle: Vec<String> = Vec::new();
        for certificate in sources.iter().flat_map(|source| trust::certificates(source)) {
            if bundle.len() < MOST_TRUSTED && !bundle.contains(&certificate) {
                bundle.push(certificate);
            }
        }
        Ok(Stored { identity, bundle: bundle.concat() })
    }

    /// To be called whenever every client has the stored bundle. True if the stored identity is to be served from now.
    pub fn should_switch(&mut self, stored: &Stored, now: Instant) -> bool {
        let newest = &stored.identity.certificate;
        self.trusted.take_if(|(certificate, _)| certificate != newest);
        if let Some((serving, _)) = &self.serving
            && (serving == newest || now - self.trusted.get_or_insert_with(|| (newest.clone(), now)).1 < SETTLE)
        {
            return false;
        }
        (self.serving, self.trusted) = (Some((newest.clone(), now)), None);
        true
    }

    pub fn is_about_to_switch(&self) -> bool {
        self.trusted.is_some()
    }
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
                    let wanted = rotation.wanted(&stored, history.last().unwrap(), date, now).unwrap();
                    writes += usize::from(wanted != stored);
                    stored = wanted;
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
