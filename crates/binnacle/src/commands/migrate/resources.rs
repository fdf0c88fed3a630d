//! What would become of the other operator's custom resources.

use std::collections::BTreeSet;

use anyhow::Result;
use binnacle_api::crds::Kind;
use binnacle_api::json::Lenient;
use binnacle_api::{Language, Scope, keys, schema};
use binnacle_daemon::api::{Api, MANAGER, Resource};
use binnacle_plan::admission::autoscaler;
use binnacle_plan::collector::correction::Deferred;
use binnacle_plan::collector::upgrade;
use binnacle_plan::reconcile::deferral::{self, Render};
use binnacle_plan::reconcile::grant;
use binnacle_plan::render::kinds::{self, ChildKind};
use binnacle_plan::render::{self, ALLOCATOR_LABEL, Neighbours, Rendered, Surroundings};
use binnacle_plan::{Settings, admission, migrate};
use serde_json::Value;

use super::Topic;
use crate::cluster::installation::{CRDS, conversion};
use crate::options::Values;

/// Kinds of the other operators that binnacle does not act on, and what to do about each.
const FOREIGN: [(Resource<'_>, &str); 5] = [
    (
        Resource("opentelemetry.io/v1alpha1", "clusterobservabilities"),
        "keep the collectors and the Instrumentation that it made, and delete it with --cascade=orphan",
    ),
    (
        Resource("cloudwatch.aws.amazon.com/v1alpha1", "instrumentations"),
        "write it as an opentelemetry.io Instrumentation",
    ),
    (Resource("cloudwatch.aws.amazon.com/v1alpha1", "amazoncloudwatchagents"), KEEP_RUNNING),
    (Resource("cloudwatch.aws.amazon.com/v1alpha1", "dcgmexporters"), KEEP_RUNNING),
    (Resource("cloudwatch.aws.amazon.com/v1alpha1", "neuronmonitors"), KEEP_RUNNING),
];
const KEEP_RUNNING: &str =
    "its pods run on but are no longer reconciled; keep it and its CRD, or deploy them another way";

pub struct Resources(Vec<(Kind, Value)>);

struct InNamespace<'a>(&'a Resources, &'a Value);

impl InNamespace<'_> {
    fn of_kind(&self, kind: Kind) -> impl Iterator<Item = &Value> {
        self.0.of_kind(kind).filter(|object| object["metadata"]["namespace"] == *self.1)
    }
}

impl Neighbours for InNamespace<'_> {
    fn find(&self, kind: Kind, name: &str) -> Option<Value> {
        self.of_kind(kind).find(|object| object["metadata"]["name"] == name).cloned()
    }

    fn collectors_labelled_for(&self, allocator: &str) -> Vec<Value> {
        self.of_kind(Kind::Collector)
            .filter(|each| each["metadata"]["labels"][ALLOCATOR_LABEL] == allocator)
            .cloned()
            .collect()
    }
}

fn title(object: &Value) -> String {
    let metadata = &object["metadata"];
    let id = format!("{}/{}", metadata["namespace"].text(), metadata["name"].text());
    format!("{} {}", object["kind"].text(), id.trim_start_matches('/'))
}

impl Resources {
    pub async fn read(api: &Api, scope: &Scope) -> Result<Self> {
        let mut found = Vec::new();
        for kind in Kind::ALL {
            for namespace in scope.watched().unwrap_or(vec![""]) {
                let listed = api.list(&Resource(kind.api_version(), kind.plural()).path(namespace, ""), "").await?;
                found.extend(listed.into_iter().map(|object| (kind, object)));
            }
        }
        Ok(Self(found))
    }

    fn of_kind(&self, kind: Kind) -> impl Iterator<Item = &Value> {
        self.0.iter().filter(move |each| each.0 == kind).map(|each| &each.1)
    }

    /// Another release has other default images. Those that are in use are kept.
    pub async fn pin_defaults(&self, api: &Api, values: &mut Values) -> Result<()> {
        let (defaults, origin) = (Settings::default(), "the running operator's default");
        let flags = [
            (Kind::Collector, "collector-image"),
            (Kind::Allocator, "target-allocator-image"),
            (Kind::Bridge, "operator-opamp-bridge-image"),
        ];
        for (kind, flag) in flags {
            let without_image = self
                .of_kind(kind)
                .filter(|each| each["spec"]["image"].is_blank() && each["spec"]["managementState"] != "unmanaged");
            let mut running =
                without_image.filter_map(|each| each["status"]["image"].as_str()).filter(|image| !image.is_empty());
            running
                .next()
                .filter(|image| *image != defaults.default_image(kind))
                .into_iter()
                .for_each(|image| values.fill(flag, image, origin));
        }
        for (language, default) in
            Language::ALL.into_iter().filter_map(|each| Some((each, defaults.agent_images.get(&each)?)))
        {
            let key = language.default_image_key();
            let stored =
                self.of_kind(Kind::Instrumentation).find_map(|each| each["metadata"]["annotations"][&key].as_str());
            if let Some(image) = stored.filter(|image| image != default && !image.is_empty()) {
                values.fill(&format!("auto-instrumentation-{}-image", language.name()), image, origin);
            }
        }
        let roles = Resource(kinds::CLUSTER_ROLE.api_version, kinds::CLUSTER_ROLE.plural);
        let has_roles = !api.list(&roles.path("", ""), kinds::MANAGED).await?.is_empty();
        values.fill("create-rbac-permissions", &has_roles.to_string(), "the cluster's roles");
        Ok(())
    }

    pub async fn fields(&self, api: &Api, settings: &Settings, topic: &mut Topic) -> Result<String> {
        for (kind, object) in &self.0 {
            let (title, mut conformed) = (title(object), object.clone());
            let spec_schema = kind.spec_schema(kind.version()).unwrap_or(&Value::Null);
            let unknown = schema::conform(&mut conformed["spec"], spec_schema);
            for finding in unknown.errors.iter().chain(&unknown.warnings) {
                topic.fault(
                    format_args!("{title}: spec.{finding}"),
                    "binnacle's CRD would drop or refuse this field; remove it",
                );
            }
            let mut findings = admission::validate(*kind, &conformed, Some(&conformed), settings);
            if findings.errors.iter().any(|error| autoscaler::unrequested(error).is_some()) {
                let path = Resource("v1", "limitranges").path(object["metadata"]["namespace"].text(), "");
                autoscaler::excuse_defaulted(&mut findings, &api.list(&path, "").await?);
            }
            for finding in &findings.errors {
                topic.fault(format_args!("{title}: {finding}"), "correct it; binnacle refuses this in a new resource");
            }
            for finding in &findings.warnings {
                topic.warn(format_args!("{title}: {finding}"), "correct or remove it, at leisure");
            }
        }
        Ok(format!("binnacle supports all that the {} resources set", self.0.len()))
    }

    pub fn expansion(&self, topic: &mut Topic) -> String {
        for collector in self.of_kind(Kind::Collector).filter(|each| migrate::relies_on_expansion(each)) {
            topic.fault(
                format_args!(
                    "{} has $$ or $(VAR) in its config, which the kubelet would no longer expand",
                    title(collector)
                ),
                format_args!(
                    "annotate it with {}=true, or write ${{env:VAR}} and halve the $$",
                    keys::KUBELET_EXPANSION
                ),
            );
        }
        "none relies on the kubelet's $ expansion".into()
    }

    pub async fn restarts(&self, api: &Api, settings: &Settings, topic: &mut Topic) -> Result<String> {
        let mut compared = 0;
        let is_openshift = api.get(&Resource(kinds::ROUTE.api_version, "").group_path()).await?.is_some();
        for (kind, resource) in self.0.iter().filter(|(_, each)| each["spec"]["managementState"] != "unmanaged") {
            let namespace = &resource["metadata"]["namespace"];
            let mut surroundings = Surroundings::default();
            if is_openshift {
                let found = api.get(&Resource("v1", "namespaces").path("", namespace.text())).await?;
                surroundings.fs_group = found.as_ref().and_then(Surroundings::openshift_group);
            }
            let upgraded = upgrade::upgraded(resource).filter(|_| *kind == Kind::Collector);
            let (spec, neighbours) = (upgraded.as_ref().unwrap_or(resource), InNamespace(self, namespace));
            let render = |deferred: Deferred<'_>| {
                render::render_without(deferred, *kind, spec, &neighbours, settings, &surroundings)
            };
            match render(Deferred::NONE) {
                Ok(mut corrected) => {
                    compared += usize::from(corrected.workload().is_some());
                    compare_workload(api, resource, &render, &corrected, topic).await?;
                    compare_rights(api, resource, &mut corrected, topic).await?;
                }
                Err(error) => {
                    topic.fault(
                        format_args!("{} would not be reconciled: {error}", title(resource)),
                        "correct the resource",
                    );
                }
            }
        }
        Ok(format!("all {compared} workloads would be adopted without a restart"))
    }
}

/// The live counterpart of a rendered object, or null.
async fn live(api: &Api, object: Option<&Value>) -> Result<Value> {
    let Some((object, kind)) = object.and_then(|object| Some((object, ChildKind::of(object)?))) else {
        return Ok(Value::Null);
    };
    Ok(api.get(&Resource(kind.api_version, kind.plural).path_of(object)).await?.unwrap_or_default())
}

/// Says whether a resource's pods would restart, and if not, which corrections would wait.
async fn compare_workload(
    api: &Api,
    resource: &Value,
    render: &Render<'_>,
    corrected: &Rendered,
    topic: &mut Topic,
) -> Result<()> {
    let Some(workload) = corrected.workload() else { return Ok(()) };
    let (name, live) = (title(workload), live(api, Some(workload)).await?);
    if live.is_null() {
        topic.fault(
            format_args!("{name} does not exist and would be created"),
            format_args!("see why {} has none", title(resource)),
        );
        return Ok(());
    }
    let held = deferral::hold(render, corrected, &live, MANAGER).map_err(anyhow::Error::msg)?;
    let applied = held.as_ref().and_then(|held| held.rendered.workload()).unwrap_or(workload);
    let changes = migrate::restarting_changes(applied, &live);
    if !changes.is_empty() {
        topic.fault(
            format_args!("{name} would restart, for {}", changes.join(", ")),
            format_args!(
                "accept one rollout, or first upgrade the other operator to {}",
                binnacle_plan::OPERAND_VERSION
            ),
        );
    } else if let Some(held) = held {
        topic.warn(
            format_args!("{name}: {}", held.notices.join("; ")),
            "nothing; to have them sooner, run `kubectl rollout restart` on it once binnacle has taken over",
        );
    }
    Ok(())
}

/// Names the rights that a collector needs and its role lacks.
async fn compare_rights(api: &Api, resource: &Value, rendered: &mut Rendered, topic: &mut Topic) -> Result<()> {
    let role = live(api, rendered.find(kinds::CLUSTER_ROLE)).await?;
    let binding = live(api, rendered.find(kinds::CLUSTER_ROLE_BINDING)).await?;
    if let Some(notice) = grant::withhold(rendered, &role, &binding) {
        topic.warn(format_args!("{}: {notice}", title(resource)), "do so once binnacle has taken over");
    }
    Ok(())
}

pub async fn foreign(api: &Api, topic: &mut Topic) -> Result<String> {
    for (resource, remedy) in FOREIGN {
        for object in api.list(&resource.path("", ""), "").await? {
            topic.fault(format_args!("binnacle does not act on {} of {}", title(&object), resource.0), remedy);
        }
    }
    Ok("there is none of a kind that binnacle lacks".into())
}

pub async fn crds(api: &Api, topic: &mut Topic) -> Result<String> {
    let mut releases = BTreeSet::new();
    for kind in Kind::ALL {
        let crd = api.get(&CRDS.path("", &kind.crd_name())).await?.unwrap_or_default();
        let annotations = &crd["metadata"]["annotations"];
        // The annotation that keeps them is not enough: `helm uninstall` reads only the release's own manifest.
        if crd["metadata"]["labels"]["app.kubernetes.io/name"] != "binnacle" {
            releases.extend(
                annotations["meta.helm.sh/release-name"]
                    .as_str()
                    .map(|name| format!("{}/{name}", annotations["meta.helm.sh/release-namespace"].text())),
            );
        }
    }
    for release in releases {
        topic.warn(
            format_args!(
                "Helm release {release} owns the CRDs: while its manifest has them, uninstalling it deletes every collector and Instrumentation"
            ),
            "annotate them with helm.sh/resource-policy=keep, upgrade that release with crds.create=false, and see that `helm get manifest` has none",
        );
    }
    let crd = api.get(&conversion::crd_path()).await?.unwrap_or_default();
    if crd["status"]["storedVersions"].texts().any(|version| version != Kind::Collector.version()) {
        topic.fault(
            "collectors may still be stored as v1alpha1, and could not be listed between the two operators",
            format_args!(
                "`kubectl get otelcol -A -o json | kubectl replace -f -`, then `kubectl patch crd {} --subresource status --type merge -p '{{\"status\":{{\"storedVersions\":[\"v1beta1\"]}}}}'`",
                Kind::Collector.crd_name()
            ),
        );
    }
    Ok(if crd.is_null() { "none is installed" } else { "they can be handed over" }.into())
}
