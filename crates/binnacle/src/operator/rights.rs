//! Questions of RBAC: whether the operator may grant rights, and whether a requester would gain any through a collector.

use std::time::Duration;

use binnacle_api::crds::Kind;
use binnacle_api::json::Lenient;
use binnacle_api::schema::Findings;
use binnacle_daemon::api::{self, Api};
use binnacle_plan::collector::rights;
use binnacle_plan::collector::view::ResourceView;
use binnacle_plan::{Settings, names, render};
use serde_json::{Value, json};
use tokio::time::timeout;

use crate::cluster::access::{Right, account, describe, lacking};
use crate::well_known::OWN_ACCESS_REVIEWS;

/// This is inside the webhook's timeout, so that the requester hears why.
const CHECK_TIMEOUT: Duration = Duration::from_secs(4);
/// Each right takes a request to check.
const MAX_RIGHTS: usize = 500;

/// Whether the operator has been given the opt-in rights to manage collectors' roles.
pub async fn may_manage_roles(api: &Api) -> Result<bool, api::Error> {
    let needed = rights::rule("rbac.authorization.k8s.io", "clusterroles clusterrolebindings", &["create", "delete"]);
    for right in Right::all_in(&[needed]) {
        let review = api.create(&OWN_ACCESS_REVIEWS.path("", ""), &json!({"spec": right.attributes()})).await?;
        if review["status"]["allowed"] != true {
            return Ok(false);
        }
    }
    Ok(true)
}

/// The UID of the operator's own account, which its replicas share and the authors of collectors cannot read.
pub async fn grant_key(api: &Api) -> Result<String, api::Error> {
    match api.create("/apis/authentication.k8s.io/v1/selfsubjectreviews", &json!({})).await {
        Ok(review) => Ok(review["status"]["userInfo"]["uid"].text().into()),
        // Before Kubernetes 1.28 there is no such review, and the mark has no secret part.
        Err(error) if error.is_not_found() => Ok(String::new()),
        Err(error) => Err(error),
    }
}

/// Refuses a collector through which `requester` would gain rights, and warns of accounts that lack some.
pub async fn check(
    api: &Api,
    kind: Kind,
    object: &Value,
    requester: &Value,
    settings: &Settings,
    findings: &mut Findings,
) {
    let collector_account = render::collector_account(object);
    let resource = ResourceView(object);
    let allocator = Allocator::of(resource);
    let namespace = resource.namespace();
    let needed = match kind {
        Kind::Collector => Right::all_in(&rights::of_config(resource.config())),
        _ => Vec::new(),
    };
    let grantor = settings.create_rbac.then_some(requester);
    let (of_collector, of_allocator) = tokio::join!(
        timeout(CHECK_TIMEOUT, missing_for_collector(api, account(namespace, &collector_account), grantor, needed)),
        timeout(CHECK_TIMEOUT, allocator.missing_rights(api, namespace)),
    );

    let of_collector = of_collector.unwrap_or_else(|_| Err("the API server did not answer in time".into()));
    match grantor {
        Some(requester) => refuse_escalation(of_collector, requester, findings),
        None => warn_of_missing(of_collector, &collector_account, resource, findings),
    }
    // The allocator's rights are never granted, so a check of them that fails is not worth a warning.
    if let Ok(Ok(missing)) = of_allocator
        && !missing.is_empty()
    {
        let (name, missing) = (allocator.account, describe(&missing));
        findings.warn("spec", format!("prometheusCR needs rights that account {name} lacks cluster-wide: {missing}"));
    }
}

/// The rights that are missing, or why that is not known.
type Missing = Result<Vec<Right>, String>;

/// The needed rights that a collector's account lacks. With a `grantor`, only those that the grantor lacks too.
async fn missing_for_collector(api: &Api, account: Value, grantor: Option<&Value>, needed: Vec<Right>) -> Missing {
    if needed.len() > MAX_RIGHTS {
        return Err(format!("it needs more than {MAX_RIGHTS}"));
    }
    // An account that has a right already gains nothing.
    let gained = lacking(api, &account, needed).await.map_err(|error| error.cause)?;
    match grantor {
        Some(grantor) => lacking(api, grantor, gained).await.map_err(|error| error.cause),
        None => Ok(gained),
    }
}

/// Where the operator grants rights, a requester must be known to hold all that the collector would gain.
fn refuse_escalation(missing: Missing, requester: &Value, findings: &mut Findings) {
    match missing {
        Ok(missing) if missing.is_empty() => {}
        Ok(missing) => {
            let (user, missing) = (&requester["username"], describe(&missing));
            let refusal = "is not allowed to create a collector whose config would grant permissions they do not hold";
            findings.error("spec.config", format!("user {user} {refusal}: {missing}"));
        }
        Err(cause) => findings.error("spec.config", format!("the rights that it grants could not be checked: {cause}")),
    }
}

/// Where the operator grants no rights, the requester is told which the collector's account still needs.
fn warn_of_missing(missing: Missing, account: &str, collector: ResourceView<'_>, findings: &mut Findings) {
    match missing {
        // A sidecar runs under the account of each pod that it joins.
        Ok(missing) if missing.is_empty() || collector.is_sidecar() => {}
        Ok(missing) => {
            let missing = describe(&missing);
            findings.warn("spec.config", format!("needs rights that account {account} lacks cluster-wide: {missing}"));
        }
        Err(cause) => findings.warn("spec.config", format!("the rights that it needs could not be checked: {cause}")),
    }
}

/// What decides a target allocator's rights.
struct Allocator {
    account: String,
    reads_prometheus_resources: bool,
}

impl Allocator {
    /// Reads it from a TargetAllocator, or from a collector that enables one.
    fn of(resource: ResourceView<'_>) -> Self {
        let allocator = resource.allocator();
        let account = match allocator.service_account() {
            Some(name) => name.to_owned(),
            None => names::dns_label("{}-targetallocator", &[resource.name()]),
        };
        Self { account, reads_prometheus_resources: allocator.reads_prometheus_resources() }
    }

    async fn missing_rights(&self, api: &Api, namespace: &str) -> Result<Vec<Right>, api::Error> {
        if !self.reads_prometheus_resources {
            return Ok(Vec::new());
        }
        let needed = Right::all_in(&rights::of_allocator());
        lacking(api, &account(namespace, &self.account), needed).await
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn missing_or_unknown_rights_refuse_a_grant_and_otherwise_only_warn() {
        let some = Right::all_in(&[rights::rule("", "pods", &["get"])]);
        for (missing, mode, errors, warnings) in [
            (Ok(Vec::new()), "deployment", 0, 0),
            (Ok(some.clone()), "deployment", 1, 1),
            (Ok(some), "sidecar", 1, 0),
            (Err("no answer".to_owned()), "sidecar", 1, 1),
        ] {
            let mut granting = Findings::default();
            refuse_escalation(missing.clone(), &json!({"username": "u"}), &mut granting);
            assert_eq!((granting.errors.len(), granting.warnings.len()), (errors, 0));

            let mut not_granting = Findings::default();
            warn_of_missing(missing, "a", ResourceView(&json!({"spec": {"mode": mode}})), &mut not_granting);
            assert_eq!((not_granting.errors.len(), not_granting.warnings.len()), (0, warnings));
        }
    }

    #[test]
    fn a_collectors_allocator_counts_only_if_it_is_enabled() {
        let embedded = |enabled: bool| json!({"targetAllocator": {"enabled": enabled, "serviceAccount": "own", "prometheusCR": {"enabled": true}}});
        for (spec, expected) in [
            (embedded(true), ("own", true)),
            (embedded(false), ("a-targetallocator", false)),
            (json!({"serviceAccount": "", "prometheusCR": {"enabled": true}}), ("a-targetallocator", true)),
        ] {
            let allocator = Allocator::of(ResourceView(&json!({"metadata": {"name": "a"}, "spec": spec})));
            assert_eq!((allocator.account.as_str(), allocator.reads_prometheus_resources), expected);
        }
    }
}
