//! A namespace's ResourceQuotas: which of them count a pod, what they demand of it, and how much room they have.

use binnacle_api::json::Lenient;
use binnacle_api::quantity::millis;
use serde_json::Value;

use crate::pod::model::Pod;
use crate::pod::model::amount::{Amount, CPU, MEMORY, Qos};

/// The quotas that count one pod. Each has `hard` and `used`.
pub struct Quotas(Vec<Value>);

/// One entry of a quota's `hard`.
struct Bound<'q> {
    key: &'q str,
    is_for_limits: bool,
    hard: &'q Value,
    used: &'q Value,
}

impl Quotas {
    /// Those of `all` whose scopes include the pod, if its class is `qos`.
    pub fn counting(all: &[Value], pod: &Pod<'_>, qos: Qos) -> Self {
        let counts = |quota: &&Value| {
            let mut expressions = quota["scopeSelector"]["matchExpressions"].items().iter();
            quota["scopes"].texts().all(|scope| is_in_scope(scope, &Value::Null, pod, qos))
                && expressions.all(|rule| is_in_scope(rule["scopeName"].text(), rule, pod, qos))
        };
        Self(all.iter().filter(counts).cloned().collect())
    }

    /// Whether no quota counts the pod.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn bounds<'s>(&'s self, name: &'s str) -> impl Iterator<Item = Bound<'s>> {
        self.0.iter().flat_map(move |quota| {
            quota["hard"].fields().filter_map(move |(key, hard)| {
                let of_limits = key.strip_prefix("limits.");
                let counted = of_limits.or(key.strip_prefix("requests.")).unwrap_or(key);
                let bound = Bound { key, is_for_limits: of_limits.is_some(), hard, used: &quota["used"][key] };
                (counted == name).then_some(bound)
            })
        })
    }

    /// Says what `amount` lacks, if anything. A quota on CPU or memory admits only pods whose containers all state it.
    pub fn missing(&self, name: &str, amount: Amount) -> Option<String> {
        if name != CPU && name != MEMORY {
            return None;
        }
        let bound = self.bounds(name).find(|bound| bound.part_of(amount).is_none())?;
        Some(format!("a ResourceQuota would demand {} of every container", bound.key))
    }

    /// Names a quota that has room for the pod's total `before`, but not `after`. Both are without the pod's
    /// `overhead`.
    pub fn breach(&self, name: &str, before: Amount, after: Amount, overhead: u128) -> Option<String> {
        let bound = self.bounds(name).find(|bound| {
            let Some(hard) = millis(bound.hard) else { return false };
            let room = hard.saturating_sub(millis(bound.used).unwrap_or(0));
            let charge = |total: Amount| match bound.part_of(total).unwrap_or(0) {
                // A pod with no limit is not charged one for its overhead.
                0 if bound.is_for_limits => 0,
                amount => amount + overhead,
            };
            charge(before) <= room && charge(after) > room
        })?;
        Some(format!("{} would exceed a ResourceQuota's {}", bound.key, bound.hard))
    }
}

impl Bound<'_> {
    fn part_of(&self, amount: Amount) -> Option<u128> {
        if self.is_for_limits { amount.limit } else { amount.request }
    }
}

/// Whether a scope includes the pod. `rule` is the expression of a `scopeSelector`, or null for an entry of `scopes`.
fn is_in_scope(scope: &str, rule: &Value, pod: &Pod<'_>, qos: Qos) -> bool {
    let class = &*pod.spec.priority_class_name;
    match scope {
        "BestEffort" => qos == Qos::BestEffort,
        "NotBestEffort" => qos != Qos::BestEffort,
        "Terminating" => pod.spec.active_deadline_seconds.is_some(),
        "NotTerminating" => pod.spec.active_deadline_seconds.is_none(),
        "CrossNamespacePodAffinity" => pod.has_affinity_across_namespaces(),
        "PriorityClass" => match rule["operator"].text() {
            "In" => rule["values"].texts().any(|value| value == class),
            "NotIn" => rule["values"].texts().all(|value| value != class),
            "DoesNotExist" => class.is_empty(),
            _ => !class.is_empty(),
        },
        // The other scopes are for claims.
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pod::tests::{pod, yaml};

    #[test]
    fn a_quota_counts_a_pod_that_is_in_all_its_scopes() {
        let text = pod("", "priorityClassName: high, activeDeadlineSeconds: 60").to_string();
        let json = serde_json::from_str(&text).unwrap();
        let pod = Pod::read(&json).unwrap();
        let priority = |rule| format!("scopeSelector: {{matchExpressions: [{{scopeName: PriorityClass, {rule}}}]}}");
        for (quota, counts) in [
            ("", true),
            ("scopes: [NotBestEffort, Terminating]", true),
            ("scopes: [NotBestEffort, NotTerminating]", false),
            ("scopes: [BestEffort]", false),
            ("scopes: [CrossNamespacePodAffinity]", false),
            (&priority("operator: In, values: [high]"), true),
            (&priority("operator: NotIn, values: [high]"), false),
            (&priority("operator: DoesNotExist"), false),
        ] {
            assert_eq!(!Quotas::counting(&[yaml(quota)], &pod, Qos::Burstable).is_empty(), counts, "{quota}");
        }
    }

    #[test]
    fn only_a_breach_that_the_injection_causes_counts() {
        let quotas = Quotas(vec![yaml("hard: {requests.cpu: 1}, used: {requests.cpu: 500m}")]);
        for (before, after, overhead, is_breach) in
            [(400, 500, 0, false), (400, 501, 0, true), (400, 500, 1, true), (600, 700, 0, false)]
        {
            let breach = quotas.breach(CPU, Amount::equal(before), Amount::equal(after), overhead);
            assert_eq!(breach.is_some(), is_breach, "{before} {after} {overhead}");
        }
    }
}
