//! A collector gains a right only through a write by someone who holds it.
//!
//! While roles are managed, the validating webhook refuses any other write. The mutating webhook marks what passes
//! through, and the controller gives a collector without a fitting mark no more than its role has already.

use binnacle_api::json::{Lenient, sha256};
use binnacle_api::keys;
use serde_json::{Value, json};

use super::ownership;
use crate::Settings;
use crate::collector::view::ResourceView;
use crate::collector::{rights, upgrade};
use crate::render::Rendered;
use crate::render::kinds::{CLUSTER_ROLE, CLUSTER_ROLE_BINDING};

/// The mark that says that a collector's present rights were checked. One that needs none has no mark.
fn mark(collector: &Value, namespace: &str, settings: &Settings) -> Option<String> {
    let rules = rights::of_config(ResourceView(collector).config());
    if rules.is_empty() {
        return None;
    }
    // A generated name is not known yet when the collector is created.
    let metadata = &collector["metadata"];
    let name = if metadata["generateName"].is_blank() { &metadata["name"] } else { &metadata["generateName"] };
    let account = ResourceView(collector).service_account().unwrap_or_default();
    let checked = json!([settings.grant_key, namespace, name, account, rules]);
    Some(format!("v1:{}", &sha256(&checked.to_string())[..32]))
}

/// The mark that a collector carries.
pub fn carried(collector: &Value) -> Option<&str> {
    ResourceView(collector).annotation(keys::RIGHTS_CHECKED)
}

/// Whether a write is binnacle's own migration of a spec. It holds every right, and vouches for nobody.
pub fn is_migration(written: &Value, old: &Value) -> bool {
    upgrade::upgraded(old).is_some_and(|upgraded| upgraded["spec"] == written["spec"])
}

/// The mark with which a collector is stored, whichever it came with.
pub fn mark_for_write(collector: &Value, namespace: &str, settings: &Settings) -> Option<String> {
    if settings.create_rbac { mark(collector, namespace, settings) } else { None }
}

/// Whether a stored collector's rights were checked when it was written.
pub fn is_checked(collector: &Value, settings: &Settings) -> bool {
    carried(collector) == mark(collector, ResourceView(collector).namespace(), settings).as_deref()
}

/// Cuts a rendered role down to what the collector has through its live role and binding, which are null if absent.
///
/// Returns a notice of the rights that were taken out, if any.
pub fn withhold(rendered: &mut Rendered, live_role: &Value, live_binding: &Value) -> Option<String> {
    let role = rendered.find(CLUSTER_ROLE)?;
    let account = &rendered.find(CLUSTER_ROLE_BINDING)?["subjects"][0];
    let is_bound = ownership::obstacle(role, live_role).is_none()
        && live_binding["roleRef"]["name"] == role["metadata"]["name"]
        && live_binding["subjects"].items().iter().any(|subject| binnacle_api::json::contains(subject, account));
    let granted_rules = if is_bound { live_role["rules"].items() } else { &[] };

    let mut kept_rules = Vec::new();
    let mut withheld = Vec::new();
    for rule in role["rules"].items() {
        let group = rule["apiGroups"][0].text();
        let is_granted =
            |resource: &&str| rule["verbs"].texts().all(|verb| allows(granted_rules, group, resource, verb));
        let (granted, new): (Vec<&str>, Vec<&str>) = rule["resources"].texts().partition(is_granted);
        withheld.extend(new.iter().map(|resource| format!("{resource}.{group}").trim_end_matches('.').to_owned()));
        if !granted.is_empty() {
            kept_rules.push(json!({"apiGroups": [group], "resources": granted, "verbs": rule["verbs"]}));
        }
    }
    if withheld.is_empty() {
        return None;
    }
    if kept_rules.is_empty() {
        rendered.objects.retain(|each| each["kind"] != CLUSTER_ROLE.name && each["kind"] != CLUSTER_ROLE_BINDING.name);
    } else if let Some(role) = rendered.objects.iter_mut().find(|each| each["kind"] == CLUSTER_ROLE.name) {
        role["rules"] = kept_rules.into();
    }
    withheld.sort();
    withheld.dedup();
    Some(format!(
        "its rights to {} wait until someone who holds them writes it, as with `kubectl annotate --overwrite otelcol NAME {}=now`",
        withheld.join(", "),
        keys::RIGHTS_CHECKED
    ))
}

/// Whether one of the rules allows a verb on every object of a resource.
fn allows(rules: &[Value], group: &str, resource: &str, verb: &str) -> bool {
    rules.iter().filter(|rule| rule["resourceNames"].is_blank()).any(|rule| {
        let lists = |field: &str, wanted: &str| rule[field].texts().any(|each| each == wanted);
        lists("apiGroups", group) && lists("resources", resource) && lists("verbs", verb)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mark_fits_only_the_collector_and_rights_that_were_checked() {
        let settings = Settings { grant_key: "secret".into(), ..Settings::default() };
        let config = |receiver: &str| json!({"service": {"pipelines": {"logs": {"receivers": [receiver]}}}});
        let mut marked =
            json!({"metadata": {"name": "a", "namespace": "shop"}, "spec": {"config": config("k8s_events")}});
        assert!(!is_checked(&marked, &settings));
        assert_eq!(mark_for_write(&marked, "shop", &Settings { create_rbac: false, ..settings.clone() }), None);
        marked["metadata"]["annotations"][keys::RIGHTS_CHECKED] = mark_for_write(&marked, "shop", &settings).into();
        assert!(!is_checked(&marked, &Settings::default()));
        for (pointer, value, expected) in [
            ("/spec/replicas", json!(3), true),
            ("/spec/serviceAccount", json!("admin"), false),
            ("/spec/config", config("k8s_cluster"), false),
            ("/metadata/name", json!("b"), false),
            ("/metadata/namespace", json!("other"), false),
        ] {
            let mut edited = marked.clone();
            binnacle_api::json::put(&mut edited, pointer, value);
            assert_eq!(is_checked(&edited, &settings), expected, "{pointer}");
        }
    }

    #[test]
    fn an_unchecked_collector_keeps_what_its_account_has_and_gains_nothing() {
        let role = |resources: Value| {
            let rule = json!({"apiGroups": [""], "resources": resources, "verbs": ["list"]});
            json!({"kind": "ClusterRole", "metadata": {"name": "r"}, "rules": [rule]})
        };
        let binding = |account: &str| json!({"kind": "ClusterRoleBinding", "roleRef": {"name": "r"}, "subjects": [{"name": account}]});
        let wanted =
            || Rendered { objects: vec![role(json!(["pods", "nodes"])), binding("own")], warnings: Vec::new() };

        let mut rendered = wanted();
        let notice = withhold(&mut rendered, &role(json!(["pods", "events"])), &binding("own")).unwrap();
        assert!(notice.starts_with("its rights to nodes wait"), "{notice}");
        assert_eq!(rendered.objects, [role(json!(["pods"])), binding("own")]);

        let mut rendered = wanted();
        assert_eq!(withhold(&mut rendered, &role(json!(["nodes", "pods"])), &binding("own")), None);
        withhold(&mut rendered, &role(json!(["nodes", "pods"])), &binding("other")).unwrap();
        assert!(rendered.objects.is_empty());
    }
}
