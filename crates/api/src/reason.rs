//! Stable codes. Users' programs match on them: add freely, never rename. `docs/reasons.md` explains each.

use std::fmt;

use serde::{Deserialize, Serialize};

/// How an injection ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    /// It was added to the pod.
    Injected,
    /// Nothing was done, and nothing is wrong.
    Skipped,
    /// It was asked for and cannot be given.
    Refused,
}

impl Outcome {
    /// The name, as it is spelt in the status annotation and in metrics.
    pub fn name(self) -> &'static str {
        match self {
            Self::Injected => "injected",
            Self::Skipped => "skipped",
            Self::Refused => "refused",
        }
    }
}

/// Defines an enum whose variants are printed and stored under their own names.
macro_rules! codes {
    ($(#[$doc:meta])* $name:ident { $($(#[$code_doc:meta])* $code:ident,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub enum $name { $($(#[$code_doc])* $code,)* }

        impl $name {
            /// Every code.
            pub const ALL: &[Self] = &[$(Self::$code,)*];

            /// The code as text.
            pub fn code(self) -> &'static str {
                match self { $(Self::$code => stringify!($code),)* }
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(self.code())
            }
        }
    };
}

codes! {
    /// Why an injection came out as it did.
    Reason {
        /// All that was asked for was added.
        Injected,
        /// A second Apache httpd or nginx container gets the SDK's variables but no module.
        SdkOnly,
        /// The pod has the sidecar, or an agent, already.
        AlreadyInjected,
        /// The annotation is `"false"`.
        OptedOut,
        /// The annotation is `"false"`, and the pod's manifest had a sidecar.
        SidecarRemoved,
        /// The pod's namespace is not watched.
        OutOfScope,
        /// The pod is a static pod's mirror, has only proxies, or has none of the containers that its namespace names.
        NotApplicable,
        /// The inventory has not seen what the container runs.
        NotSeen,
        /// The container runs a shell or the like that has started nothing, so its application is not known.
        OnlyLauncher,
        /// The container runs a database, a cache or a message broker.
        Database,
        /// The container runs a proxy.
        Proxy,
        /// The container runs a native program.
        NativeProgram,
        /// The container runs a language for which there is no agent to inject.
        UnsupportedLanguage,
        /// The container's runtime is older than the default agent supports.
        RuntimeTooOld,
        /// A policy says `auto`, and the inventory does not run.
        InventoryDisabled,
        /// The inventory has found another language in the container than the one that is named.
        LanguageMismatch,
        /// The language is turned off in the operator.
        LanguageDisabled,
        /// There is no Instrumentation of that name, or none in the namespace.
        InstrumentationNotFound,
        /// The annotation is `"true"`, and the namespace has several Instrumentations.
        InstrumentationAmbiguous,
        /// There is no collector of that name, or no sidecar collector in the namespace.
        CollectorNotFound,
        /// The annotation is `"true"`, and the namespace has several sidecar collectors.
        CollectorAmbiguous,
        /// The collector has another mode.
        CollectorNotSidecar,
        /// The resource's namespace is neither watched nor the operator's.
        ReferenceOutOfScope,
        /// The resource does not allow this namespace, or has a credential and allows none by name.
        ReferenceNotAllowed,
        /// A value is not one that the annotation takes.
        InvalidAnnotation,
        /// The Instrumentation or collector is malformed, would make the pod invalid, or could not start.
        InvalidResource,
        /// The pod has none of the containers that it names.
        ContainerNotFound,
        /// Several languages are asked for, and one has no list of containers.
        ContainerNamesRequired,
        /// Go, Apache httpd or nginx is asked for in an init container, or Go's own list names several.
        UnsupportedTarget,
        /// The images to add run only on Linux.
        WindowsPod,
        /// The namespace's Pod Security level forbids what would be added.
        PodSecurity,
        /// No resources that the container can live with fit a LimitRange, or the pod's own `spec.resources`.
        LimitRange,
        /// A quota has room for the pod, but not for what would be added.
        ResourceQuota,
        /// A ConfigMap or key that is needed is not in the pod's namespace.
        ConfigMapMissing,
        /// A PersistentVolumeClaim that is needed is not in the pod's namespace.
        ClaimMissing,
        /// A mount, device or `fileKeyRef` needs a volume that neither the resource nor the pod defines.
        VolumeMissing,
        /// A variable, such as the sidecar's config, would pass Linux's limit of 128 KiB.
        VariableTooLarge,
        /// Injections would add over 64 containers or 512 KiB, or make the pod too large to store.
        PodTooLarge,
        /// The endpoint is for gRPC, which this agent does not have.
        ProtocolMismatch,
        /// The agent's image has no build for the pod's architecture or C library.
        UnsupportedPlatform,
        /// The web servers' module cannot honour the sampler or a client certificate.
        UnsupportedSetting,
        /// An SDK needs a client certificate from a Secret that is not known to exist.
        SecretNotConfirmed,
        /// The pod has a container with the name of one to add.
        NameConflict,
        /// The container has another volume or a device at a path that is needed.
        MountConflict,
        /// The pod declares a port that the collector opens.
        PortConflict,
        /// A setting of the pod rules out what would be added, or the pod names a sidecar that would be removed.
        PodConflict,
        /// `OTEL_DOTNET_AUTO_HOME` is set, so another copy of the agent is in use.
        AgentConflict,
        /// The container's `env`, `command` or `args` load another agent, or under `auto` the inventory has found one.
        OtherAgent,
        /// Pods failed with this injection, so an InstrumentationHold withholds it.
        Withheld,
        /// Nothing names the Go program to trace.
        GoTargetMissing,
        /// `shareProcessNamespace` or `hostUsers` is false, so the Go agent cannot work.
        ProcessNamespace,
        /// Something that had to be known could not be read from the API server in time.
        LookupFailed,
        /// The pod could not be planned and is admitted unchanged. It shows only in a warning, the log and a metric.
        InternalError,
    }
}

impl Reason {
    /// The outcome that this reason implies. A few that refuse a named language only skip one that was a guess.
    pub fn outcome(self) -> Outcome {
        match self {
            Self::Injected | Self::SdkOnly => Outcome::Injected,
            Self::AlreadyInjected | Self::OptedOut | Self::SidecarRemoved | Self::OutOfScope | Self::NotApplicable => {
                Outcome::Skipped
            }
            Self::NotSeen
            | Self::OnlyLauncher
            | Self::Database
            | Self::Proxy
            | Self::NativeProgram
            | Self::UnsupportedLanguage
            | Self::RuntimeTooOld => Outcome::Skipped,
            _ => Outcome::Refused,
        }
    }
}

codes! {
    /// Something that was assumed, or that deserves a look, although nothing was refused.
    NoteCode {
        /// The variables that the application's image sets are assumed.
        ImageEnvNotSeen,
        /// It is assumed that the added image can be pulled.
        ImagePullNotChecked,
        /// An `envFrom` Secret may hold a variable that was set.
        SecretMayShadow,
        /// A Secret that is referred to is assumed to exist.
        SecretNotChecked,
        /// An `envFrom` ConfigMap that does not exist yet may come to hold a variable that was set.
        ConfigMapNotSeen,
        /// No container is named, so one was chosen.
        DefaultContainer,
        /// Some names in the namespace's list match no container.
        UnmatchedContainerName,
        /// Explicit resources make the pod Burstable.
        QosChanged,
        /// The container loads another agent, which an annotation allows, or an earlier injection keeps this one out.
        AgentPresent,
        /// The pod may run on a node for which there is no preload library, so its spec has the agent's variables.
        PreloadNotUsed,
        /// Of several containers named, the Go agent traces the first.
        FirstContainerOnly,
        /// Node.js cannot read a resource attribute, so it is left out or spoils the rest.
        AttributeLeftOut,
        /// The web servers' module sends to port 4317 instead of 4318.
        EndpointAdjusted,
        /// The web servers' module traces every request, whatever `OTEL_TRACES_SAMPLER` says.
        SamplerIgnored,
        /// A web server's mounted config folder is copied at start, so later changes do not reach it.
        MountCopied,
        /// `explain` was given a running pod that lacks what a new one would get.
        NotInjected,
        /// A LimitRange or quota moved a default amount.
        ResourcesAdjusted,
        /// An old default agent image is kept, since newer ones have breaking changes.
        ImageUpgradeBlocked,
        /// Before Kubernetes 1.29, an added container keeps a Job's pod running.
        JobWillNotComplete,
        /// The sidecar's ports must be free on the node.
        HostNetworkPorts,
        /// An annotation is close to one of binnacle's, or names a container that the pod lacks.
        MisspeltAnnotation,
        /// An annotation is written as a label, or is on the workload instead of its template.
        MisplacedAnnotation,
        /// The Namespace object was not seen.
        NamespaceAssumed,
        /// The namespace could not be read, so what it asks for is not known.
        NamespaceNotRead,
        /// The policies could not be read, so what they ask for is not known.
        PoliciesNotRead,
        /// An owner of the pod was not seen, or cannot be known from a workload's template.
        OwnersAssumed,
        /// Knative accepts an injected template only with feature flags, or not at all.
        KnativeTemplate,
        /// The Kubernetes version is assumed.
        KubeVersionAssumed,
        /// The operator is assumed to have the command's settings.
        SettingsAssumed,
        /// `explain` could not read the operator's settings; it may not be running.
        OperatorNotSeen,
    }
}

impl NoteCode {
    /// Whether to tell whoever creates the pod, and not only those who ask.
    pub fn is_warning(self) -> bool {
        matches!(
            self,
            Self::SecretMayShadow
                | Self::ConfigMapNotSeen
                | Self::QosChanged
                | Self::AgentPresent
                | Self::FirstContainerOnly
                | Self::AttributeLeftOut
                | Self::EndpointAdjusted
                | Self::SamplerIgnored
                | Self::MountCopied
                | Self::NotInjected
                | Self::OperatorNotSeen
                | Self::JobWillNotComplete
                | Self::HostNetworkPorts
                | Self::MisspeltAnnotation
                | Self::MisplacedAnnotation
                | Self::KnativeTemplate
                | Self::NamespaceNotRead
                | Self::PoliciesNotRead
        )
    }

    /// Whether the status annotation repeats it. Those that hold for every pod would only make it longer.
    pub fn is_recorded(self) -> bool {
        self.is_warning() || matches!(self, Self::SecretNotChecked | Self::ImageUpgradeBlocked | Self::PreloadNotUsed)
    }
}
