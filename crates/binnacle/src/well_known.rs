//! The names that the chart, the operator and the commands must agree on, and the API resources that they use.

use binnacle_api::crds;
use binnacle_daemon::api::Resource;
use binnacle_plan::pod::facts;
use binnacle_plan::render::kinds::ChildKind;

/// APIServices.
pub const API_SERVICES: Resource<'_> = Resource::new("apiregistration.k8s.io/v1", "apiservices");
/// ConfigMaps.
pub const CONFIG_MAPS: Resource<'_> = Resource::new("v1", "configmaps");
/// CustomResourceDefinitions.
pub const CRDS: Resource<'_> = Resource::new("apiextensions.k8s.io/v1", "customresourcedefinitions");
/// Deployments.
pub const DEPLOYMENTS: Resource<'_> = Resource::new("apps/v1", "deployments");
/// Events.
pub const EVENTS: Resource<'_> = Resource::new("v1", "events");
/// LimitRanges.
pub const LIMIT_RANGES: Resource<'_> = Resource::new("v1", "limitranges");
/// MutatingWebhookConfigurations.
pub const MUTATING_WEBHOOKS: Resource<'_> =
    Resource::new("admissionregistration.k8s.io/v1", "mutatingwebhookconfigurations");
/// Namespaces.
pub const NAMESPACES: Resource<'_> = Resource::new("v1", "namespaces");
/// SelfSubjectAccessReviews.
pub const OWN_ACCESS_REVIEWS: Resource<'_> = Resource::new("authorization.k8s.io/v1", "selfsubjectaccessreviews");
/// Pods.
pub const PODS: Resource<'_> = Resource::new("v1", "pods");
/// ReplicaSets.
pub const REPLICA_SETS: Resource<'_> = Resource::new("apps/v1", "replicasets");
/// Secrets.
pub const SECRETS: Resource<'_> = Resource::new("v1", "secrets");
/// Services.
pub const SERVICES: Resource<'_> = Resource::new("v1", "services");
/// ValidatingWebhookConfigurations.
pub const VALIDATING_WEBHOOKS: Resource<'_> =
    Resource::new("admissionregistration.k8s.io/v1", "validatingwebhookconfigurations");

/// The default name of the webhooks' Service.
pub const SERVICE: &str = "binnacle-webhook";
/// The name of the operator's ServiceAccount.
pub const SERVICE_ACCOUNT: &str = "binnacle";
/// The name of the leader's Lease. It is the OpenTelemetry Operator's, so in one namespace the two never both reconcile.
pub const LEASE: &str = "9f7554c3.opentelemetry.io";
/// The name of the operator's ConfigMap, which holds its published settings and the audit journal.
pub const SETTINGS_CONFIG_MAP: &str = "binnacle-settings";

/// The label that marks a MutatingWebhookConfiguration as binnacle's. Its value is the operator's namespace.
pub const NAMESPACE_LABEL: &str = "binnacle.dev/operator-namespace";
/// The label on that configuration whose value is the agents' namespace.
pub const AGENT_NAMESPACE_LABEL: &str = "binnacle.dev/agent-namespace";
/// The label selector of the agents' pods.
pub const AGENT_SELECTOR: &str = "app.kubernetes.io/name=binnacle,app.kubernetes.io/component=agent";

/// The relay's group and version, through which teams reach the agents.
pub const RELAY_API_VERSION: &str = "agents.binnacle.dev/v1alpha1";
/// The name of its APIService.
pub const RELAY_API_SERVICE: &str = "v1alpha1.agents.binnacle.dev";
/// Its one resource.
pub const NODE_AGENTS: Resource<'_> = Resource::new(RELAY_API_VERSION, "nodeagents");

/// The path of the webhook that injects pods. The operators that binnacle replaces use it too.
pub const POD_PATH: &str = "/mutate-v1-pod";
/// The path of the webhook that annotates workloads.
pub const WORKLOAD_PATH: &str = "/mutate-v1-workload";
/// The path of the webhook that annotates namespaces.
pub const NAMESPACE_PATH: &str = "/mutate-v1-namespace";
/// The path of the webhook that answers InstrumentationReviews.
pub const REVIEW_PATH: &str = "/mutate-binnacle-dev-v1alpha1-instrumentationreview";
/// The path of the webhook that warns of a policy that cannot work.
pub const POLICY_PATH: &str = "/validate-binnacle-dev-v1alpha1-instrumentationpolicy";
/// The path of the webhook that converts collectors between versions.
pub const CONVERT_PATH: &str = "/convert";

/// The API resource of a kind of `opentelemetry.io`, in its stored version.
pub fn custom_resource(kind: crds::Kind) -> Resource<'static> {
    Resource::new(kind.api_version(), kind.plural())
}

/// The API resource of a kind that is rendered.
pub fn child_resource(kind: &ChildKind) -> Resource<'static> {
    Resource::new(kind.api_version, kind.plural)
}

/// The API resource of a kind that the injector asks for.
pub fn fact_resource(kind: facts::Kind) -> Resource<'static> {
    Resource::new(kind.api_version(), kind.plural())
}
