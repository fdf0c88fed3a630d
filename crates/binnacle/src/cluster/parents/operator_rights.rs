//! Asks the API server which owners the operator may not read.

use std::collections::BTreeSet;

use binnacle_daemon::api::{Api, Resource};
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::cluster::access::account;
use crate::output::report;
use crate::well_known::{REPLICA_SETS, SERVICE_ACCOUNT};

/// The kinds of which the user has been warned. One command may make many surveys.
static WARNED: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());

/// The rights of the operator's service account.
pub struct OperatorRights {
    api: Api,
    user: Value,
}

impl OperatorRights {
    /// Those of the operator that is installed in this namespace.
    pub fn new(api: Api, namespace: &str) -> Self {
        Self { api, user: account(namespace, SERVICE_ACCOUNT) }
    }

    /// Whether the operator is known to lack the right to get a kind in `scope`, for a pod in `namespace`.
    ///
    /// That is not known if the user may not ask, or if the account has no rights at all and so is not the operator's.
    pub async fn is_blind_to(&self, resource: Resource<'_>, scope: &str, namespace: &str) -> bool {
        self.may_get(resource, scope).await == Some(false) && self.may_get(REPLICA_SETS, namespace).await == Some(true)
    }

    async fn may_get(&self, resource: Resource<'_>, namespace: &str) -> Option<bool> {
        let access =
            json!({"verb": "get", "group": resource.group(), "resource": resource.plural, "namespace": namespace});
        self.api.allows(&self.user, json!({"resourceAttributes": access})).await.ok()
    }

    /// Says once for each kind that policies cannot name the kind `above` it.
    pub fn warn(resource: Resource<'_>, above: &str) {
        let kind = format!("{}.{}", resource.plural, resource.group());
        if WARNED.lock().insert(kind.clone()) {
            let effect = format!("so a policy that names a {above} misses the pods below those");
            report("warning", format_args!("the operator may not get {kind}, {effect}; see docs/workloads.md"));
        }
    }
}
