//! The last document is a pod, and the others are the cluster. A patch must apply, and a second pass must add no container.
#![no_main]

use binnacle_api::json::Lenient;
use binnacle_plan::Settings;
use binnacle_plan::pod::facts::{Cluster, Object, Query};
use binnacle_plan::pod::{self, Subject};
use serde_json::Value;

/// A cluster that has these objects in every namespace.
struct Objects<'a> {
    objects: &'a [Value],
    settings: &'a Settings,
}

impl Cluster for Objects<'_> {
    fn ask(&self, query: Query<'_>) -> Result<Vec<Object>, String> {
        let (kind, name) = (query.kind(), query.name());
        let is_asked =
            |each: &&Value| each["kind"] == kind.name() && name.is_none_or(|name| each["metadata"]["name"] == name);
        Ok(self.objects.iter().filter(is_asked).map(|json| Object::new(kind, json, self.settings)).collect())
    }
}

fn patch(pod: &Value, cluster: &Objects<'_>) -> Option<json_patch::Patch> {
    let text = pod.to_string();
    let subject = Subject { namespace: "default", pod: &serde_json::from_str(&text).ok()?, template_of: None };
    let plan = pod::plan(&subject, cluster.settings, cluster).ok()?;
    Some(serde_json::from_slice(&plan.patch?).expect("a patch is JSON Patch"))
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    let mut objects =
        Vec::from_iter(binnacle_yaml::documents(text).into_iter().flatten().map(|document| document.value));
    let Some(mut pod) = objects.pop() else { return };
    if let Some(template) = pod.pointer_mut("/spec/template") {
        pod = template.take();
    }
    let settings = Settings { enabled: binnacle_api::Language::ALL.into(), ..Settings::default() };
    let cluster = Objects { objects: &objects, settings: &settings };
    let Some(first) = patch(&pod, &cluster) else { return };
    // serde reads a struct from a list too, which the API server never sends.
    let lists = ["containers", "initContainers"];
    let parts = lists.iter().flat_map(|list| pod["spec"][list].items()).chain([&pod["metadata"], &pod["spec"]]);
    if parts.filter(|part| !part.is_object()).count() > 0 {
        return;
    }
    json_patch::patch(&mut pod, &first).expect("the patch applies");
    let count = |pod: &Value| lists.map(|list| pod["spec"][list].items().len()).iter().sum::<usize>();
    let before = count(&pod);
    if let Some(second) = patch(&pod, &cluster) {
        json_patch::patch(&mut pod, &second).expect("the second patch applies");
        assert!(count(&pod) <= before, "{second}");
    }
});
