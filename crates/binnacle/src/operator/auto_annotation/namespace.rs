//! Reads what the rules of auto-annotation need to know of a namespace.

use anyhow::Result;
use binnacle_daemon::api::Api;
use binnacle_plan::annotate::{Rules, Services};
use serde_json::Value;

use crate::well_known::{NAMESPACES, SERVICES};

/// The Namespace of this name, if it exists.
pub async fn get(api: &Api, name: &str) -> Result<Option<Value>> {
    Ok(api.get(&NAMESPACES.path("", name)).await?)
}

/// The Services of a namespace. They are not read unless the rules go by them.
pub async fn services(api: &Api, rules: Rules<'_>, namespace: &str) -> Result<Services> {
    let mut services = Services::default();
    if rules.reads_services() {
        for service in api.list(&SERVICES.path(namespace, ""), "").await? {
            services.add(&service);
        }
    }
    Ok(services)
}
