//! The advice that goes with each reason.

use binnacle_api::Reason;

/// How the inventory is turned on.
pub const ENABLE_INVENTORY: &str = "set the chart's agent.inventory.enabled=true";

/// What the user can do about a decision, or `None` if nothing is wrong.
pub fn remedy(reason: Reason) -> Option<&'static str> {
    Some(match reason {
        Reason::Injected | Reason::AlreadyInjected | Reason::OptedOut | Reason::SidecarRemoved => return None,
        Reason::NotApplicable | Reason::Database | Reason::Proxy => return None,
        Reason::NativeProgram | Reason::UnsupportedLanguage => return None,
        Reason::NotSeen => "let it run until `binnacle discover` lists it, then run `binnacle repair`",
        Reason::OnlyLauncher => "if it starts an application only now and then, name that language",
        Reason::RuntimeTooOld => "upgrade the runtime, or name the language and an agent image that supports it",
        Reason::InventoryDisabled => "enable the inventory, or name the languages in the policy",
        Reason::LanguageMismatch => {
            "name the language that runs there, or use a policy with languages: [auto]; if the inventory is wrong, \
             annotate the pod with binnacle.dev/allow-language-mismatch: \"true\""
        }
        Reason::SdkOnly => "run each web server in a pod of its own",
        Reason::OutOfScope => "add the namespace to the operator's --watch-namespace",
        Reason::LanguageDisabled => "start binnacle with the flag that enables the language",
        Reason::InstrumentationNotFound => "create the Instrumentation, or name an existing one as namespace/name",
        Reason::CollectorNotFound => "create a collector with mode: sidecar, or name an existing one as namespace/name",
        Reason::InstrumentationAmbiguous | Reason::CollectorAmbiguous => "put one of the names in place of \"true\"",
        Reason::CollectorNotSidecar => "name a collector with mode: sidecar",
        Reason::ReferenceOutOfScope => "move the resource to a watched namespace or the operator's own",
        Reason::ReferenceNotAllowed => "ask its owner to add this namespace to binnacle.dev/allowed-namespaces",
        Reason::InvalidAnnotation => "correct the annotation's value",
        Reason::InvalidResource => "correct the Instrumentation or collector",
        Reason::ContainerNotFound => "correct the names in the annotation",
        Reason::ContainerNamesRequired => "give each language its containers, as in java-container-names",
        Reason::UnsupportedTarget => "name one regular container for this language",
        Reason::WindowsPod => "build the agent into the image and use inject-sdk, or opt out with \"false\"",
        Reason::PodSecurity => "change the resource so that it meets the level, or use a namespace that allows it",
        Reason::LimitRange => "set resources on the Instrumentation or collector that fit, or raise the bound",
        Reason::ResourceQuota => "raise the quota, or set smaller resources on the Instrumentation or collector",
        Reason::ConfigMapMissing => "create it in the pod's namespace, or mark the reference optional",
        Reason::ClaimMissing => "create the claim in the pod's namespace",
        Reason::VolumeMissing => "define the volume in the collector or in the pod",
        Reason::VariableTooLarge => "shorten the value, or run the collector as a deployment",
        Reason::PodTooLarge => "move large values to a ConfigMap, or instrument fewer containers",
        Reason::ProtocolMismatch => "give this language the collector's OTLP/HTTP endpoint, usually on port 4318",
        Reason::UnsupportedPlatform => {
            "run a glibc image on x86-64, or use an agent image built for the pod, or opt out with \"false\""
        }
        Reason::UnsupportedSetting => "give the web server an Instrumentation of its own, without that setting",
        Reason::SecretNotConfirmed => {
            "once the Secret exists, name it in binnacle.dev/tls-secret on the pod or namespace"
        }
        Reason::NameConflict => "rename one of the two containers",
        Reason::MountConflict => "move the container's own mount, or leave the container out",
        Reason::PortConflict => "move the collector's listener, or its metrics reader, to another port",
        Reason::PodConflict => "change that setting in the pod, or in the Instrumentation or collector",
        Reason::AgentConflict => "remove the variable, or use inject-sdk to keep the agent that is there",
        Reason::OtherAgent => {
            "remove the other agent, or annotate the pod with binnacle.dev/allow-other-agent: \"true\""
        }
        Reason::Withheld => "mend the cause that the hold names, then run `binnacle retry KIND/NAME -n NAMESPACE`",
        Reason::GoTargetMissing => "set instrumentation.opentelemetry.io/otel-go-auto-target-exe to the program's path",
        Reason::ProcessNamespace => "remove that setting from the pod",
        Reason::LookupFailed => "check the operator's rights and the API server, then recreate the pod",
        Reason::InternalError => "see the operator's log, then recreate the pod",
    })
}
