//! The CRDs of a local installation.

use anyhow::{Result, ensure};
use binnacle_api::crds::{self, Kind};
use binnacle_api::json::Lenient;
use binnacle_daemon::api::Api;
use serde_json::{Value, json};

use super::configuration::NAME;
use super::endpoint::Endpoint;
use super::wait::wait_for;
use crate::cluster::installation::conversion;
use crate::well_known::{CONVERT_PATH, CRDS};

/// The annotation that marks a CRD as one that `--local` may overwrite.
const INSTALLED_BY: &str = "binnacle.dev/installed-by";

/// Installs the CRDs of some kinds, and binnacle's own. It changes nothing unless every one is absent or ours.
pub async fn install(api: &Api, kinds: &[Kind], endpoint: &Endpoint) -> Result<()> {
    let webhook = endpoint.client(CONVERT_PATH);
    let all: Vec<Value> = kinds.iter().map(|kind| kind.crd(Some(&webhook))).chain(crds::own()).collect();
    for crd in &all {
        check_absent_or_ours(api, crd["metadata"]["name"].text()).await?;
    }
    for crd in &all {
        apply(api, crd.clone()).await?;
    }
    for crd in &all {
        let what = format!("{} to be served", crd["spec"]["names"]["plural"]);
        wait_for(&what, || check_served(api, crd)).await?;
    }
    Ok(())
}

/// Takes the conversion webhook off the collector's CRD, if it calls this process.
pub async fn remove_conversion(api: &Api, endpoint: &Endpoint) -> Result<()> {
    let crd = api.get(&conversion::crd_path()).await?.unwrap_or_default();
    if endpoint.is_called_by(conversion::client(&crd)) {
        apply(api, Kind::Collector.crd(None)).await?;
    }
    Ok(())
}

async fn check_absent_or_ours(api: &Api, name: &str) -> Result<()> {
    let Some(crd) = api.get(&CRDS.path("", name)).await? else { return Ok(()) };
    ensure!(
        crd["metadata"]["annotations"][INSTALLED_BY] == NAME,
        "the CRD {name} exists and was not installed by `binnacle operator --local`; \
         another operator may depend on it, so use another cluster or delete it"
    );
    Ok(())
}

async fn apply(api: &Api, mut crd: Value) -> Result<()> {
    crd["metadata"]["annotations"] = json!({INSTALLED_BY: NAME});
    api.apply(&CRDS.path_of(&crd), &crd).await?;
    Ok(())
}

/// Fails unless discovery lists a CRD's stored version, which is its last.
async fn check_served(api: &Api, crd: &Value) -> Result<()> {
    let spec = &crd["spec"];
    let stored = spec["versions"].items().last().map_or("", |version| version["name"].text());
    let discovery = api.get(&format!("/apis/{}/{stored}", spec["group"].text())).await?.unwrap_or_default();
    let is_listed = discovery["resources"].items().iter().any(|each| each["name"] == spec["names"]["plural"]);
    ensure!(is_listed, "it is not listed");
    Ok(())
}
