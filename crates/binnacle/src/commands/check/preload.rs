//! A node can pull and run the preload library's image, for a pod that has no pull secrets.

mod trial;

use std::time::Duration;

use anyhow::Result;
use binnacle_api::json::Lenient;
use binnacle_daemon::api::{self, Api, Deletion, Resource};
use binnacle_daemon::shutdown::Signals;
use serde_json::Value;
use tokio::time::{Instant, sleep};

use self::trial::Outcome;
use super::installation::{Installation, name_of};
use crate::commands::findings::Topic;
use crate::well_known::PODS;

const NODES: Resource<'_> = Resource::new("v1", "nodes");
/// How many namespaces are asked whether they would take the pod, besides the operator's.
const MAX_NAMESPACES: usize = 5;
/// How long a scheduler and a kubelet get to take up the pod.
const PICKUP_TIMEOUT: Duration = Duration::from_secs(10);
const POLL_INTERVAL: Duration = Duration::from_millis(250);
const WAYS_OUT: &str =
    "set the chart's preload.image to a copy of the operator's image that needs no Secret, or preload.enabled=false";

/// Checks the topic `preload`, in the namespace that the user gave or else in one that suits.
pub async fn check(
    api: &Api,
    installation: &Installation,
    namespace: Option<&str>,
    topic: &mut Topic,
) -> Result<String> {
    let (image, architectures) = match &installation.settings {
        Ok(settings) => (settings.preload_image.as_str(), settings.preload_architectures.as_slice()),
        Err(_) => (installation.flag("preload-image").unwrap_or_default(), [].as_slice()),
    };
    if image.is_empty() {
        return Ok("the library is off, so pods need no image of binnacle's".into());
    }
    let mut untried = |cause: &str, remedy: &str| {
        topic.warn(format_args!("the pull of {image} was not tried: {cause}"), remedy);
        Ok(String::new())
    };

    let node_count = count_nodes(api).await;
    if node_count == Some(0) {
        return untried("the cluster has no node", "run this again once it has one");
    }
    let pod = trial::pod(image, architectures);
    let place = match Place::choose(api, &candidates(installation, namespace), &pod).await {
        Ok(place) => place,
        Err(cause) => return untried(&cause, "name with -n a namespace in which you may create, get and delete a pod"),
    };
    let namespace = place.namespace;
    remove_leftovers(api, namespace).await;
    let Trial { node, outcome } = Trial::run(api, namespace, &pod).await?;

    let attempt = format!("{image} for a pod in {namespace}");
    match outcome {
        Outcome::Untried(cause) => return untried(&cause, "run this again once a node can take a small pod"),
        Outcome::NotPulled(cause) => topic.fault(format_args!("node {node} cannot pull {attempt}: {cause}"), WAYS_OUT),
        Outcome::Failed(cause) => topic.fault(format_args!("node {node} cannot run {attempt}: {cause}"), WAYS_OUT),
        Outcome::Loaded if node_count == Some(1) => return Ok(format!("the only node, {node}, ran {attempt}")),
        Outcome::Loaded => topic.warn(
            format_args!("no registry serves {image}; node {node} has it, and other nodes were not tried"),
            format_args!("load it onto every node, or {WAYS_OUT}"),
        ),
        Outcome::OnlyCached(cause) => topic.warn(
            format_args!("node {node} has a copy, but cannot pull {attempt}: {cause}"),
            format_args!("load it onto every node, or {WAYS_OUT}"),
        ),
        Outcome::Pulled if place.adds_secrets => topic.warn(
            format_args!("node {node} pulled {attempt}, but that namespace gives its pods pull secrets"),
            "name with -n a namespace that does not, unless every instrumented pod gets those secrets",
        ),
        Outcome::Pulled => {}
    }
    Ok(format!("node {node} pulled and ran {attempt}, with no pull secrets"))
}

/// The number of nodes on the first page of their list, or `None` if the user may not list them.
async fn count_nodes(api: &Api) -> Option<usize> {
    let page = api.pages(NODES.path("", ""), "").next().await.ok()?;
    Some(page.map_or(0, |nodes| nodes.len()))
}

/// The namespaces to try. The operator's comes last, since it may have access to the image that others lack.
fn candidates<'a>(installation: &'a Installation, named: Option<&'a str>) -> Vec<&'a str> {
    if let Some(name) = named {
        return vec![name];
    }
    let own = installation.injector.namespace();
    let others = installation.injected_namespaces().into_iter().filter(|&name| name != own);
    others.take(MAX_NAMESPACES).chain([own]).collect()
}

/// A namespace in which the user can make the pod, and remove it again.
struct Place<'a> {
    namespace: &'a str,
    /// Whether its default service account, or a webhook, gives the pod pull secrets.
    adds_secrets: bool,
}

impl<'a> Place<'a> {
    /// The first candidate that adds no pull secrets, or else the first that does. The error is the first refusal.
    async fn choose(api: &Api, candidates: &[&'a str], pod: &Value) -> Result<Self, String> {
        let mut with_secrets = None;
        let mut refusal = None;
        for namespace in candidates {
            match Self::rehearse(api, namespace, pod).await {
                Ok(place) if !place.adds_secrets => return Ok(place),
                Ok(place) => with_secrets = with_secrets.or(Some(place)),
                Err(error) => refusal = refusal.or(Some(error.cause)),
            }
        }
        with_secrets.ok_or(refusal.unwrap_or_default())
    }

    /// Makes each request of a trial without effect, so that no pod is made that could not be removed.
    async fn rehearse(api: &Api, namespace: &'a str, pod: &Value) -> Result<Self, api::Error> {
        let api = api.dry_run();
        let admitted = api.create(&PODS.path(namespace, ""), pod).await?;
        let path = PODS.path(namespace, name_of(&admitted));
        api.get(&path).await?;
        api.delete(&path, Deletion::default()).await?;
        Ok(Self { namespace, adds_secrets: !admitted["spec"]["imagePullSecrets"].items().is_empty() })
    }
}

/// Deletes the pods of checks that were killed. This is a courtesy, so a failure is no finding.
async fn remove_leftovers(api: &Api, namespace: &str) {
    let now = k8s_openapi::jiff::Timestamp::now();
    let pods = api.list(&PODS.path(namespace, ""), trial::SELECTOR).await.unwrap_or_default();
    for pod in pods.iter().filter(|pod| trial::is_abandoned(pod, now)) {
        drop(api.delete(&PODS.path_of(pod), Deletion::of(pod)).await);
    }
}

/// What came of the pod.
struct Trial {
    /// The node that it was given to, if any.
    node: String,
    outcome: Outcome,
}

impl Trial {
    /// Creates the pod, follows it, and deletes it, even after an error or Ctrl-C.
    async fn run(api: &Api, namespace: &str, pod: &Value) -> Result<Self> {
        let mut signals = Signals::listen()?;
        let created = api.create(&PODS.path(namespace, ""), pod).await?;
        let path = PODS.path_of(&created);
        let trial = tokio::select! {
            trial = Self::follow(api, &path) => trial,
            _ = signals.next() => Err(anyhow::anyhow!("the command was interrupted")),
        };
        api.delete(&path, Deletion::of(&created)).await?;
        trial
    }

    async fn follow(api: &Api, path: &str) -> Result<Self> {
        let started = Instant::now();
        loop {
            let Some(pod) = api.get(path).await? else {
                return Ok(Self { node: String::new(), outcome: Outcome::Untried("its pod was deleted".into()) });
            };
            let is_picked_up = pod["status"]["containerStatuses"].is_array();
            let (timeout, delay) = match is_picked_up {
                true => (trial::TIMEOUT, "its pod did not finish"),
                false => (PICKUP_TIMEOUT, "no node took up its pod"),
            };
            let overdue = || Outcome::Untried(format!("{delay} in {} s", timeout.as_secs()));
            if let Some(outcome) = Outcome::of(&pod).or_else(|| (started.elapsed() > timeout).then(overdue)) {
                return Ok(Self { node: pod["spec"]["nodeName"].text().into(), outcome });
            }
            sleep(POLL_INTERVAL).await;
        }
    }
}
