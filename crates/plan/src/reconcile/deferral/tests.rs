use binnacle_api::crds::Kind;

use super::*;
use crate::Settings;
use crate::render::{self, Neighbours, Surroundings};

/// The collector that an allocator serves.
struct Scraper;

impl Neighbours for Scraper {
    fn find(&self, _: Kind, _: &str) -> Option<Value> {
        None
    }

    fn collectors_labelled_for(&self, _: &str) -> Vec<Value> {
        let prometheus = json!({"config": {"scrape_configs": [{"job_name": "${env:JOB}"}]}});
        let spec = json!({"env": [{"name": "JOB", "value": "j"}], "config": {"receivers": {"prometheus": prometheus}}});
        vec![resource(spec)]
    }
}

fn resource(spec: Value) -> Value {
    json!({"metadata": {"name": "main", "namespace": "shop"}, "spec": spec})
}

/// A collector that every correction of collectors changes.
fn collector() -> Value {
    resource(json!({
        "mode": "daemonset",
        "topologySpreadConstraints": [{"maxSkew": 1}],
        "config": {
            "receivers": {"zipkin": {"endpoint": "[fd00::12]:9411"}, "syslog": {"udp": {"listen_address": ":514"}}},
            "extensions": {"health_check": {"endpoint": "localhost:1"}, "healthcheckv2": {"endpoint": "0.0.0.0:2"}},
            "service": {"extensions": ["health_check", "healthcheckv2"], "pipelines": {"logs": {"receivers": ["zipkin", "syslog"]}}},
        },
    }))
}

fn render(kind: Kind, resource: &Value, corrections: CorrectionSet<'_>) -> Result<Rendered, String> {
    render::render_with(corrections, kind, resource, &Scraper, &Settings::default(), &Surroundings::default())
}

fn deferred(kind: Kind, resource: &Value, live: &Value) -> Option<DeferredRendering> {
    let corrected = render(kind, resource, CorrectionSet::FULL).unwrap();
    defer(&|corrections| render(kind, resource, corrections), &corrected, live, "binnacle").unwrap()
}

fn as_written(record: &DeferralRecord, mut rendered: Rendered) -> Value {
    record.write(&mut rendered);
    let mut workload = rendered.workload().unwrap().clone();
    drift::stamp(&mut workload);
    workload
}

#[test]
fn whichever_corrections_a_workload_has_its_template_stays() {
    use Correction::*;
    let own_limit = json!({"env": [{"name": "GOMEMLIMIT", "value": "1GiB"}], "hostPID": true});
    let bridge = json!({"volumes": [{"name": "v", "emptyDir": {}}], "env": own_limit["env"]});
    for (kind, resource, lacking) in [
        (Kind::Collector, collector(), &[ConfigDefaults, Listeners, HealthChecks][..]),
        (Kind::Allocator, resource(own_limit), &[JobVariables]),
        (Kind::Bridge, resource(bridge), &[]),
    ] {
        for optional in
            [&[Ports, Probes, VersionLabel, IgnoredFields][..], &[Ports, Probes], &[VersionLabel], &[IgnoredFields]]
        {
            let lacking = [optional, lacking].concat();
            let running = render(kind, &resource, CorrectionSet::without(&lacking)).unwrap();
            let mut live = running.workload().unwrap().clone();
            // Another tool's variable must not hide which corrections the pods have.
            live["spec"]["template"]["spec"]["containers"][0]["env"]
                .as_array_mut()
                .unwrap()
                .push(json!({"name": "THEIRS"}));
            let applied = deferred(kind, &resource, &live).map(|deferred| deferred.rendered);
            let applied = applied.unwrap_or_else(|| render(kind, &resource, CorrectionSet::FULL).unwrap());
            assert_eq!(template(&applied), template(&running), "{kind:?} {lacking:?}");
        }
    }
}

#[test]
fn only_a_change_of_the_template_ends_the_wait() {
    let running = render(Kind::Collector, &collector(), CorrectionSet::without(&Correction::ALL)).unwrap();
    let first = deferred(Kind::Collector, &collector(), running.workload().unwrap()).unwrap();
    assert_eq!(first.record.corrections, Correction::ALL[..7]);
    let live = as_written(&first.record, first.rendered);
    for (pointer, value, still_waits) in [
        ("/spec/networkPolicy/enabled", json!(true), true),
        ("/spec/image", json!("other:1"), false),
        ("/metadata/labels/team", json!("a"), false),
        // The running template ignores this field, and the edit must take effect all the same.
        ("/spec/topologySpreadConstraints", json!([{"maxSkew": 2}]), false),
    ] {
        let mut edited = collector();
        put(&mut edited, pointer, value);
        assert_eq!(deferred(Kind::Collector, &edited, &live).is_some(), still_waits, "{pointer}");
    }
}

#[test]
fn an_edit_is_never_taken_for_a_correction() {
    let mut plain = collector();
    plain["spec"]["topologySpreadConstraints"] = json!([]);
    let live = as_written(&DeferralRecord::EMPTY, render(Kind::Collector, &plain, CorrectionSet::FULL).unwrap());
    assert!(deferred(Kind::Collector, &collector(), &live).is_none());
}

#[test]
fn a_label_that_an_earlier_operator_left_stays_until_the_template_changes() {
    let collector = resource(json!({"config": {}}));
    let mut live = render(Kind::Collector, &collector, CorrectionSet::FULL).unwrap().workload().unwrap().clone();
    live["spec"]["template"]["metadata"]["labels"]["x/old"] = "1".into();
    let fields = json!({"f:spec": {"f:template": {"f:metadata": {"f:labels": {"f:x/old": {}}}}}});
    live["metadata"]["managedFields"] = json!([{"manager": "manager", "operation": "Update", "fieldsV1": fields}]);
    let waiting = deferred(Kind::Collector, &collector, &live).unwrap();
    assert_eq!(template(&waiting.rendered), &live["spec"]["template"]);
    assert_eq!(
        waiting.notices,
        ["the correction stale-metadata (the pods lose x/old) waits until the pod template next changes"]
    );
}
