//! Whether binnacle would accept what the custom resources set, and read it in the same way.

use anyhow::Result;
use binnacle_api::crds::Kind;
use binnacle_api::{keys, schema};
use binnacle_daemon::api::Api;
use binnacle_plan::collector::view::ResourceView;
use binnacle_plan::{Settings, admission, migrate};
use serde_json::Value;

use super::resources::{Resources, title};
use crate::cluster::limit_ranges::excuse_defaulted_requests;
use crate::commands::findings::Topic;

/// Reports the fields that binnacle's CRDs or its validation would drop, refuse or warn of.
pub async fn check(api: &Api, resources: &Resources, settings: &Settings, topic: &mut Topic) -> Result<String> {
    for (kind, object) in &resources.all {
        let title = title(object);
        let mut conformed = object.clone();
        let spec_schema = kind.spec_schema(kind.version()).unwrap_or(&Value::Null);
        let unknown = schema::conform(&mut conformed["spec"], spec_schema);
        for finding in unknown.errors.iter().chain(&unknown.warnings) {
            topic.fault(
                format_args!("{title}: spec.{finding}"),
                "binnacle's CRD would drop or refuse this field; remove it",
            );
        }
        let mut findings = admission::validate(*kind, &conformed, Some(&conformed), settings);
        excuse_defaulted_requests(api, ResourceView(object).namespace(), &mut findings).await?;
        for finding in &findings.errors {
            topic.fault(format_args!("{title}: {finding}"), "correct it; binnacle refuses this in a new resource");
        }
        for finding in &findings.warnings {
            topic.warn(format_args!("{title}: {finding}"), "correct or remove it, at leisure");
        }
    }
    Ok(format!("binnacle supports all that the {} resources set", resources.all.len()))
}

/// Reports the sidecar configs that need the kubelet to expand their variables.
pub fn check_expansion(resources: &Resources, topic: &mut Topic) -> String {
    for collector in resources.of_kind(Kind::Collector).filter(|each| migrate::relies_on_expansion(each)) {
        topic.fault(
            format_args!(
                "{} has $$ or $(VAR) in its config, which the kubelet would no longer expand",
                title(collector)
            ),
            format_args!("annotate it with {}=true, or write ${{env:VAR}} and halve the $$", keys::KUBELET_EXPANSION),
        );
    }
    "none relies on the kubelet's $ expansion".into()
}
