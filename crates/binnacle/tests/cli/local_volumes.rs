//! Injection leaves a pod as easy for the cluster autoscaler to evict as it was.

use crate::support::Pod;
use crate::{JAVA, JAVA_COPIER, SIDECAR, app, collector, injected, instrumentation, object};

const KEY: &str = "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes";

fn evictable(pod: &Pod) -> Option<&str> {
    pod.json["metadata"]["annotations"][KEY].as_str()
}

#[test]
fn the_local_volumes_that_are_added_may_be_discarded_and_the_pods_own_stay_as_they_were() {
    let spec = format!("volumes: [{{name: cache, emptyDir: {{}}}}, {{name: data, emptyDir: {{}}}}], {}", app(""));
    let pod = injected(&instrumentation(""), &format!("{JAVA}, {KEY}: cache"), &spec);
    assert_eq!(evictable(&pod), Some(format!("cache,{JAVA_COPIER}").as_str()));

    let volumes = "volumes: [{name: queue, emptyDir: {}}, {name: fast, emptyDir: {medium: Memory}}]";
    assert_eq!(evictable(&injected(&collector(volumes), SIDECAR, &app(""))), Some("queue"));
    assert_eq!(evictable(&injected(&collector(""), SIDECAR, &app(""))), None);
}

#[test]
fn a_pod_without_annotations_gets_both_that_and_its_status() {
    let asking = "name: default, annotations: {instrumentation.opentelemetry.io/inject-java: 'true'}";
    let pod = injected(&(object("Namespace", asking, "spec: {}") + &instrumentation("")), "", &app(""));
    assert_eq!(evictable(&pod), Some(JAVA_COPIER));
    assert_eq!(pod.status(), ["java/app=Injected"]);
}
