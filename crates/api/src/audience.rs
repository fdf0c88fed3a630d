//! Who an agent answers, and what it keeps from them.
//!
//! A user who may read the pods of only some namespaces reaches an agent through the operator's relay. The relay checks
//! that right for one namespace, and puts its name before the request's path. The agent then answers for that one alone.

use crate::neighbours::{Culprit, Report};
use crate::node_audit::{Record, Target};
use crate::scope::is_dns_label;

/// What stands for a pod that the audience may not see.
pub const HIDDEN_POD: &str = "a pod in another namespace";

/// In the reason for a limit on the BestEffort class, what follows this tells how much CPU other pods use.
pub const CONSUMERS: &str = "; top consumers";

const PREFIX: &str = "/namespaces/";
/// The length of a pod's UID, and that of the hash that stands for a static pod's.
const UID_LENGTHS: [usize; 2] = [36, 32];

/// Whom a request is answered for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Audience<'a> {
    /// Someone who may read the pods of all namespaces.
    Cluster,
    /// Someone who may read those of this one.
    Namespace(&'a str),
}

impl<'a> Audience<'a> {
    /// Splits a path into its audience and the rest.
    pub fn of_path(path: &'a str) -> (Self, &'a str) {
        let Some(rest) = path.strip_prefix(PREFIX) else { return (Self::Cluster, path) };
        let (namespace, rest) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        (Self::Namespace(namespace), rest)
    }

    /// What goes before a path, to say that it is for this audience.
    pub fn prefix(self) -> String {
        match self {
            Self::Cluster => String::new(),
            Self::Namespace(namespace) => format!("{PREFIX}{namespace}"),
        }
    }

    /// Whether it may see what is in a namespace. `None` stands for what is in none, or in one that is unknown.
    pub fn sees(self, namespace: Option<&str>) -> bool {
        match self {
            Self::Cluster => true,
            Self::Namespace(own) => namespace == Some(own),
        }
    }

    /// Whether it may see a pod that is given as `namespace/name`, or by its UID.
    pub fn sees_pod(self, pod: &str) -> bool {
        self.sees(pod.split_once('/').map(|(namespace, _)| namespace))
    }

    /// Leaves only its own pods as victims, and makes one culprit of all that it may not see.
    pub fn narrow_waits(self, report: &mut Report) {
        report.victims.retain(|victim| self.sees_pod(&victim.pod));
        for victim in &mut report.victims {
            let hidden = victim.culprits.extract_if(.., |culprit| !self.sees_pod(&culprit.pod));
            if let Some(share) = hidden.map(|culprit| culprit.share).reduce(|sum, share| sum + share) {
                victim.culprits.push(Culprit { pod: HIDDEN_POD.into(), share });
                victim.culprits.sort_by(|a, b| b.share.total_cmp(&a.share));
            }
        }
    }

    /// Takes all that it may not see out of a record.
    pub fn narrow_record(self, record: &mut Record) {
        if self == Self::Cluster {
            return;
        }
        record.affected.retain(|pod| self.sees_pod(pod));
        record.protects.retain(|service| self.sees_pod(&service.pod));
        let reason = record.reason.split(CONSUMERS).next().unwrap_or_default();
        record.reason = self.without_hidden_pods(reason);
        record.error = record.error.as_deref().map(|error| self.without_hidden_pods(error));
        if record.target.pod.as_ref().is_some_and(|pod| !self.sees_pod(pod)) {
            record.target = Target { pod: Some(HIDDEN_POD.into()), ..Target::default() };
            // The path has the pod's UID, and the values tell what it has asked for.
            *record = Record {
                file: String::new(),
                before: String::new(),
                after: String::new(),
                error: None,
                ..record.clone()
            };
        }
    }

    /// A text in which each word that names a hidden pod is replaced.
    fn without_hidden_pods(self, text: &str) -> String {
        let is_hidden = |word: &str| {
            let word = word.trim_matches(|letter: char| !letter.is_ascii_alphanumeric());
            let is_uid =
                UID_LENGTHS.contains(&word.len()) && word.bytes().all(|byte| byte == b'-' || byte.is_ascii_hexdigit());
            let is_pod =
                word.split_once('/').is_some_and(|(namespace, name)| is_dns_label(namespace) && !name.contains('/'));
            (is_uid || is_pod) && word != "ms/s" && !self.sees_pod(word)
        };
        Vec::from_iter(text.split(' ').map(|word| if is_hidden(word) { HIDDEN_POD } else { word })).join(" ")
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const SHOP: Audience<'_> = Audience::Namespace("shop");

    #[test]
    fn only_the_first_prefix_counts() {
        assert_eq!(Audience::of_path("/v1/audit"), (Audience::Cluster, "/v1/audit"));
        assert_eq!(Audience::of_path(&format!("{}/namespaces/bank/v1", SHOP.prefix())), (SHOP, "/namespaces/bank/v1"));
        assert_eq!(Audience::of_path("/namespaces/"), (Audience::Namespace(""), ""));
    }

    #[test]
    fn the_culprits_of_other_namespaces_become_one() {
        let culprits = json!([{"pod": "shop/b", "share": 0.375}, {"pod": "bank/c", "share": 0.25}, {"pod": "0123", "share": 0.25}]);
        let mut report =
            serde_json::from_value(json!({"victims": [{"pod": "bank/c"}, {"pod": "shop/a", "culprits": culprits}]}))
                .unwrap();
        SHOP.narrow_waits(&mut report);
        let [victim] = &report.victims[..] else { panic!("{report:?}") };
        assert_eq!(
            json!(victim.culprits),
            json!([{"pod": HIDDEN_POD, "share": 0.5}, {"pod": "shop/b", "share": 0.375}])
        );
    }

    #[test]
    fn a_record_keeps_nothing_of_another_namespace() {
        let uid = "5e5510a1-0000-4000-8000-b1aac1e00001";
        let mut record: Record = serde_json::from_value(json!({
            "target": {"pod": "bank/secret", "cgroup": "/secret", "container": "secret"}, "file": "/secret/cpu.idle",
            "before": "secret", "error": "secret", "affected": ["bank/secret", "shop/a"],
            "protects": [{"pod": "bank/secret"}, {"pod": "shop/a"}],
            "reason": format!("it protects bank/secret (waited 1 ms), shop/a (waited 2 ms), {uid} (waited 3 ms/s){CONSUMERS}: secret"),
        }))
        .unwrap();
        SHOP.narrow_record(&mut record);
        let text = json!(record).to_string();
        assert!(!["bank", "secret", uid].iter().any(|part| text.contains(part)), "{text}");
        assert_eq!(text.matches("shop/a").count(), 3);
        assert!(record.reason.ends_with("(waited 3 ms/s)"), "{text}");
    }
}
