//! Stable codes. Users' programs match on them: add freely, never rename. `docs/reasons.md` explains each.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    Injected,
    /// Nothing was done, and nothing is wrong.
    Skipped,
    /// It was asked for and cannot be given.
    Refused,
}

impl Outcome {
    pub fn name(self) -> &'static str {
        match self {
            Self::Injected => "injected",
            Self::Skipped => "skipped",
            Self::Refused => "refused",
        }
    }
}

macro_rules! codes {
    ($(#[$doc:meta])* $name:ident { $($code:ident,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub enum $name { $($code,)* }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$code,)*];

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
        Injected,
        SdkOnly,
        AlreadyInjected,
        OptedOut,
        SidecarRemoved,
        OutOfScope,
        NotApplicable,
        LanguageDisabled,
        InstrumentationNotFound,
        InstrumentationAmbiguous,
        CollectorNotFound,
        CollectorAmbiguous,
        CollectorNotSidecar,
        ReferenceOutOfScope,
        ReferenceNotAllowed,
        InvalidAnnotation,
        InvalidResource,
        ContainerNotFound,
        ContainerNamesRequired,
        UnsupportedTarget,
        WindowsPod,
        PodSecurity,
        LimitRange,
        ResourceQuota,
        ConfigMapMissing,
        ClaimMissing,
        VolumeMissing,
        VariableTooLarge,
        PodTooLarge,
        ProtocolMismatch,
        UnsupportedPlatform,
        UnsupportedSetting,
        SecretNotConfirmed,
        NameConflict,
        MountConflict,
        PortConflict,
        PodConflict,
        AgentConflict,
        GoTargetMissing,
        ProcessNamespace,
        LookupFailed,
        InternalError,
    }
}

impl Reason {
    pub fn outcome(self) -> Outcome {
        match self {
            Self::Injected | Self::SdkOnly => Outcome::Injected,
            Self::AlreadyInjected | Self::OptedOut | Self::SidecarRemoved | Self::OutOfScope | Self::NotApplicable => {
                Outcome::Skipped
            }
            _ => Outcome::Refused,
        }
    }
}

codes! {
    /// Something that was assumed, or that deserves a look, although nothing was refused.
    NoteCode {
        ImageEnvNotSeen,
        ImagePullNotChecked,
        SecretMayShadow,
        SecretNotChecked,
        ConfigMapNotSeen,
        DefaultContainer,
        UnmatchedContainerName,
        QosChanged,
        AgentPresent,
        FirstContainerOnly,
        AttributeLeftOut,
        EndpointAdjusted,
        SamplerIgnored,
        MountCopied,
        NotInjected,
        ResourcesAdjusted,
        ImageUpgradeBlocked,
        JobWillNotComplete,
        HostNetworkPorts,
        MisspeltAnnotation,
        MisplacedAnnotation,
        NamespaceAssumed,
        NamespaceNotRead,
        PoliciesNotRead,
        OwnersAssumed,
        KubeVersionAssumed,
        SettingsAssumed,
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
                | Self::NamespaceNotRead
                | Self::PoliciesNotRead
        )
    }

    /// Whether the status annotation repeats it. Those that hold for every pod would only make it longer.
    pub fn is_recorded(self) -> bool {
        self.is_warning() || matches!(self, Self::SecretNotChecked | Self::ImageUpgradeBlocked)
    }
}
