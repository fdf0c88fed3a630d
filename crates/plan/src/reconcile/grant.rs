//! A collector gains a right only through a write by someone who holds it.
//!
//! While roles are managed, the validating webhook refuses any other write. The mutating webhook marks what passes
//! through, and the controller gives a collector without a fitting mark no more than its role has already.

use binnacle_api::json::{Lenient, sha256};
use binnacle_api::keys;
use serde_json::{Value, json};

use super::ownership;
use crate::Settings;
use crate::collector::{rights, upgrade};
use crate::render::Rendered;
use crate::render::kinds::{CLUSTER_ROLE, CLUSTER_ROLE_BINDING};

/// The mark that says that a collector's present rights were checked. One that needs none has no mark.
fn mark(collector: &Value, namespace: &str, settings: &Settings) -> Option<String> {
    let rules = rights::of_config(&collector["spec"]["config"]);
    if rules.is_empty() {
        return None;
    }
    // A generated name is not known yet when the collector is created.
    let metadata = &collector["metadata"];
    let name = if metadata["generateName"].is_blank() { &metadata["name"] } else { &metadata["generateName"] };
    let checked = json!([settings.grant_key, namespace, name, collector["spec"]["serviceAccount"].text(), rules]);
    Some(format!("v1:{}", &sha256(&checked.to_string())[..32]))
}

/// The mark that a collector carries.
pub fn carried(collector: &Value) -> Option<&str> {
    collector["metadata"]["annotations"][keys::RIGHTS_CHECKED].as_str()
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
    carried(collector) == mark(collector, collector["metadata"]["namespace"].text(), settings).as_deref()
}

/// Cuts a rendered role down to what the collector has through its live role and binding, which are null if absent.
/// Returns a notice of what it goes without.
pub fn withhold(rendered: &mut Rendered, live_role: &Value, live_binding: &Value) -> Option<String> {
    let (role, binding) = (rendered.find(CLUSTER_ROLE)?, rendered.find(CLUSTER_ROLE_BINDING)?);
    let is_subject = |subject: &Value| binnacle_api::json::contains(subject, &binding["subjects"][0]);
    let is_bound = ownership::obstacle(role, live_role).is_none()
        && live_binding["roleRef"]["name"] == role["metadata"]["name"]
        && live_binding["subjects"].items().iter().any(is_subject);
    let held = if is_bound { live_role["rules"].items() } else { &[] };

    let (mut kept, mut withheld) = (Vec::new(), Vec::new());
    for rule in role["rules"].items() {
        let group = rule["apiGroups"][0].text();
        let is_held = |resource: &&str| rule["verbs"].texts().all(|verb| allows(held, group, resource, verb));
        let (old, new): (Vec<&str>, Vec<&str>) = rule["resources"].texts().partition(is_held);
        withheld.extend(new.iter().map(|resource| format!("{resource}.{group}").trim_end_matches('.').to_owned()));
        if !old.is_empty() {
            kept.push(json!({"apiGroups": [group], "resources": old, "verbs": rule["verbs"]}));
        }
    }
    if withheld.is_empty() {
        return None;
    }
    if kept.is_empty() {
        rendered.objects.retain(|each| each["kind"] != CLUSTER_ROLE.name && each["kind"] != CLUSTER_ROLE_BINDING.name);
    } else {
        rendered.objects.iter_mut().find(|each| each["kind"] == CLUSTER_ROLE.name)?["rules"] = kept.into();
    }
    withheld.sort();
    withheld.dedup();
    Some(format!(
        "its rights to {} wait until someone who holds them writes it, as with `kubectl annotate --overwrite otelcol NAME {}=now`",
        withheld.join(", "),
        keys::RIGHTS_CHECKED
    ))
}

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
