//! Questions of RBAC: whether the operator may grant rights, and whether a requester would gain any through a collector.

use std::time::Duration;

use binnacle_api::crds::Kind;
use binnacle_api::json::Lenient;
use binnacle_api::schema::Findings;
use binnacle_daemon::api::{self, Api};
use binnacle_plan::collector::rights;
use binnacle_plan::{Settings, names, render};
use serde_json::{Value, json};

use crate::cluster::access::{Right, account, describe, lacking};

/// Inside the webhook's timeout, so that the requester hears why.
const PATIENCE: Duration = Duration::from_secs(4);
const MOST_RIGHTS: usize = 500;

/// Whether the operator has been given the opt-in rights to manage collectors' roles.
pub async fn may_manage_roles(api: &Api) -> Result<bool, api::Error> {
    let needed = rights::rule("rbac.authorization.k8s.io", "clusterroles clusterrolebindings", &["create", "delete"]);
    for right in Right::all_in(&[needed]) {
        let review = api
            .create("/apis/authorization.k8s.io/v1/selfsubjectaccessreviews", &json!({"spec": right.attributes()}))
            .await?;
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
    let (namespace, spec) = (object["metadata"]["namespace"].text(), &object["spec"]);
    let needed = if kind == Kind::Collector { Right::all_in(&rights::of_config(&spec["config"])) } else { Vec::new() };
    let name = render::collector_account(object);
    let of_collector = async {
        if needed.len() > MOST_RIGHTS {
            return Err(format!("it needs more than {MOST_RIGHTS}"));
        }
        // An account that has a right already gains nothing.
        let new = lacking(api, &account(namespace, &name), needed).await.map_err(|error| error.cause)?;
        if settings.create_rbac { lacking(api, requester, new).await.map_err(|error| error.cause) } else { Ok(new) }
    };
    let allocator = if spec["targetAllocator"]["enabled"] == true { &spec["targetAllocator"] } else { spec };
    let own = || names::dns_label("{}-targetallocator", &[object["metadata"]["name"].text()]);
    let allocator_name =
        allocator["serviceAccount"].as_str().filter(|name| !name.is_empty()).map_or_else(own, Into::into);
    let wanted =
        if allocator["prometheusCR"]["enabled"] == true { Right::all_in(&rights::of_allocator()) } else { Vec::new() };
    let allocator_account = account(namespace, &allocator_name);
    let (of_collector, of_allocator) = tokio::join!(
        tokio::time::timeout(PATIENCE, of_collector),
        tokio::time::timeout(PATIENCE, lacking(api, &allocator_account, wanted))
    );
    match of_collector.unwrap_or_else(|_| Err("the API server did not answer in time".into())) {
        Ok(missing) if missing.is_empty() => {}
        Ok(missing) if settings.create_rbac => {
            let (user, missing) = (&requester["username"], describe(&missing));
            let refusal = "is not allowed to create a collector whose config would grant permissions they do not hold";
            findings.error("spec.config", format!("user {user} {refusal}: {missing}"));
        }
        Ok(_) if spec["mode"] == "sidecar" => {}
        Ok(missing) => findings.warn(
            "spec.config",
            format!("needs rights that account {name} lacks cluster-wide: {}", describe(&missing)),
        ),
        Err(cause) if settings.create_rbac => {
            findings.error("spec.config", format!("the rights that it grants could not be checked: {cause}"))
        }
        Err(cause) => findings.warn("spec.config", format!("the rights that it needs could not be checked: {cause}")),
    }
    if let Ok(Ok(missing @ [_, ..])) = of_allocator.as_ref().map(|answer| answer.as_deref()) {
        findings.warn(
            "spec",
            format!(
                "prometheusCR needs rights that account {allocator_name} lacks cluster-wide: {}",
                describe(missing)
            ),
        );
    }
}
