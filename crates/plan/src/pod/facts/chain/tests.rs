use serde_json::json;

use super::*;

/// Reads `GROUP/VERSION Kind name`.
fn owner(text: &str) -> Owner {
    let [api_version, kind, name] = text.split(' ').collect::<Vec<_>>()[..] else { panic!("{text}") };
    Owner::named(api_version, kind, name)
}

/// Completes a chain in a cluster in which only the first of each pair can be read.
fn complete<'a>(first: &str, clues: Clues<'a>, readable: &[(&str, &str)]) -> Chain<'a> {
    let mut chain = Chain::new(owner(first), clues);
    while let Some(unread) = chain.unread() {
        let found = readable.iter().find(|(child, _)| owner(child) == *unread);
        chain.climb(found.map_or(Reading::Unseen, |(_, parent)| Reading::Seen(Some(owner(parent)))));
    }
    chain
}

#[test]
fn a_chain_goes_as_far_as_it_is_read_stated_or_guessed() {
    let labels = json!({
        "pod-template-hash": "abc", "rollouts-pod-template-hash": "xyz", "scaledjob.keda.sh/name": "queue",
        "serving.knative.dev/configuration": "hello", "serving.knative.dev/service": "hello",
    });
    let readable = [
        ("apps/v1 Deployment hello-00001", "serving.knative.dev/v1 Revision hello-00001"),
        ("apps/v1 Deployment db", "a.io/v1 Shard db"),
        ("a.io/v1 Shard db", "a.io/v1 Database main"),
        ("a.io/v1 Hen h", "a.io/v1 Egg e"),
        ("a.io/v1 Egg e", "a.io/v1 Hen h"),
        ("v1 Pod runner", "a.io/v1 Runner r"),
    ];
    for (first, kinds, outermost) in [
        ("apps/v1 ReplicaSet cart-abc", "ReplicaSet Deployment", "cart"),
        ("apps/v1 ReplicaSet cart-xyz", "ReplicaSet Rollout", "cart"),
        ("apps/v1 ReplicaSet cart", "ReplicaSet", "cart"),
        ("batch/v1 Job queue-x7", "Job ScaledJob", "queue"),
        ("apps/v1 ReplicaSet db-abc", "ReplicaSet Deployment Shard Database", "main"),
        ("apps/v1 Deployment hello-00001", "Deployment Revision Configuration Service", "hello"),
        ("a.io/v1 Hen h", "Hen Egg", "e"),
        ("v1 Pod runner", "Pod", "runner"),
    ] {
        let chain = complete(first, Clues::in_labels(|key| labels[key].as_str()), &readable);
        assert_eq!(Vec::from_iter(chain.owners().map(|owner| &*owner.kind)).join(" "), kinds);
        assert_eq!(chain.outermost().name, outermost, "{first}");
    }
}

#[test]
fn an_endless_chain_is_cut() {
    let mut chain = Chain::new(owner("a.io/v1 Link x"), Clues::default());
    while let Some(unread) = chain.unread() {
        chain.climb(Reading::Seen(Some(owner(&format!("a.io/v1 Link {}x", unread.name)))));
    }
    assert_eq!(chain.owners().count(), MAX_OWNERS);
}

#[test]
fn only_the_usual_parent_or_a_custom_resource_is_above_an_object() {
    let entry = |text: &str| {
        let mut entry = json!(owner(text));
        entry["controller"] = text.ends_with("controller").into();
        entry
    };
    for (kind, references, expected) in [
        ("ReplicaSet", vec!["a.io/v1 App controller", "apps/v1 Deployment cart"], Some("cart")),
        ("Deployment", vec!["a.io/v1 App other", "a.io/v1 App controller"], Some("controller")),
        ("Deployment", vec!["v1 ConfigMap controller", "a.io/v1 App other"], Some("other")),
        ("Job", vec!["apps/v1 Deployment controller"], None),
    ] {
        let metadata = json!({"ownerReferences": Vec::from_iter(references.into_iter().map(entry))});
        assert_eq!(Owner::above(kind, &metadata).map(|owner| owner.name).as_deref(), expected);
    }
}

#[test]
fn a_namesake_of_a_kind_that_is_restarted_has_its_group() {
    for (text, expected) in [
        ("apps/v1 StatefulSet a", "StatefulSet"),
        ("apps.kruise.io/v1 StatefulSet a", "StatefulSet.apps.kruise.io"),
        ("argoproj.io/v1alpha1 Rollout a", "Rollout"),
        ("a.io/v1 Rollout a", "Rollout.a.io"),
    ] {
        assert_eq!(owner(text).workload_kind(), expected);
    }
}
