//! Every setting, with its flag, environment variable and key in the config file. The names are the OpenTelemetry
//! Operator's, irregular ones included.
//!
//! Each entry becomes a constant of the type that it names, which [`Values::get`](super::Values::get) takes.

use binnacle_api::Language;

use super::definition::{Definition, List, Reach, Shape, Single, Switch};

const LOG_KEYS: &str = "the log's field names and formats are fixed";
const OPENSHIFT: &str = "binnacle has no integration with OpenShift's console or TLS profile";

/// Defines a constant for each setting, and the list of them all.
macro_rules! settings {
    (@optional) => { None };
    (@optional $name:literal) => { Some($name) };
    ($($reach:ident {
        $($name:ident: $shape:ident {
            flag: $flag:literal, $(env: $env:literal,)? $(key: $key:literal,)? help: $help:expr,
        })*
    })*) => {
        $($(
            #[doc = concat!("The setting `--", $flag, "`.")]
            pub const $name: $shape = $shape(&Definition {
                reach: Reach::$reach,
                shape: Shape::$shape,
                flag: $flag,
                env: settings!(@optional $($env)?),
                key: settings!(@optional $($key)?),
                help: $help,
            });
        )*)*

        /// Every setting, in the order of the help.
        pub(super) const ALL: &[&Definition] = &[$($($name.0,)*)*];
    };
}

settings! {
    Plan {
        CONFIG_FILE: Single {
            flag: "config-file",
            help: "A YAML file of settings; variables and flags win over it",
        }
        WATCH_NAMESPACE: Single {
            flag: "watch-namespace", env: "WATCH_NAMESPACE", key: "watch-namespace",
            help: "The scope: comma-separated namespaces to act in [default: all]",
        }
        OPERATOR_NAMESPACE: Single {
            flag: "operator-namespace", env: "NAMESPACE",
            help: "The operator's own namespace, which any pod in scope may refer to [default: binnacle-system]",
        }
        ENABLE_JAVA_INSTRUMENTATION: Switch {
            flag: "enable-java-instrumentation",
            env: "ENABLE_JAVA_AUTO_INSTRUMENTATION",
            key: "enable-java-auto-instrumentation",
            help: "Inject Java [default: true]",
        }
        ENABLE_NODEJS_INSTRUMENTATION: Switch {
            flag: "enable-nodejs-instrumentation",
            env: "ENABLE_NODEJS_AUTO_INSTRUMENTATION",
            key: "enable-node-js-auto-instrumentation",
            help: "Inject Node.js [default: true]",
        }
        ENABLE_PYTHON_INSTRUMENTATION: Switch {
            flag: "enable-python-instrumentation",
            env: "ENABLE_PYTHON_AUTO_INSTRUMENTATION",
            key: "enable-python-auto-instrumentation",
            help: "Inject Python [default: true]",
        }
        ENABLE_DOTNET_INSTRUMENTATION: Switch {
            flag: "enable-dotnet-instrumentation",
            env: "ENABLE_DOTNET_AUTO_INSTRUMENTATION",
            key: "enable-dot-net-auto-instrumentation",
            help: "Inject .NET [default: true]",
        }
        ENABLE_GO_INSTRUMENTATION: Switch {
            flag: "enable-go-instrumentation",
            env: "ENABLE_GO_AUTO_INSTRUMENTATION",
            key: "enable-go-auto-instrumentation",
            help: "Inject Go [default: false]",
        }
        ENABLE_APACHE_HTTPD_INSTRUMENTATION: Switch {
            flag: "enable-apache-httpd-instrumentation",
            env: "ENABLE_APACHE_HTTPD_AUTO_INSTRUMENTATION",
            key: "enable-apache-httpd-instrumentation",
            help: "Inject Apache httpd [default: true]",
        }
        ENABLE_NGINX_INSTRUMENTATION: Switch {
            flag: "enable-nginx-instrumentation",
            env: "ENABLE_NGINX_AUTO_INSTRUMENTATION",
            key: "enable-nginx-auto-instrumentation",
            help: "Inject nginx [default: false]",
        }
        ENABLE_MULTI_INSTRUMENTATION: Switch {
            flag: "enable-multi-instrumentation",
            env: "ENABLE_MULTI_INSTRUMENTATION",
            key: "enable-multi-instrumentation",
            help: "Read each language's own container list [default: true]",
        }
        ENABLE_INSTRUMENTATION_CRDS: Switch {
            flag: "enable-instrumentation-crds", key: "enable-instrumentation-crds",
            help: "With false, \"true\" means the config file's `instrumentations` [default: true]",
        }
        AUTO_INSTRUMENTATION_JAVA_IMAGE: Single {
            flag: "auto-instrumentation-java-image",
            env: "RELATED_IMAGE_AUTO_INSTRUMENTATION_JAVA",
            key: "auto-instrumentation-java-image",
            help: "The default Java agent image",
        }
        AUTO_INSTRUMENTATION_NODEJS_IMAGE: Single {
            flag: "auto-instrumentation-nodejs-image",
            env: "RELATED_IMAGE_AUTO_INSTRUMENTATION_NODEJS",
            key: "auto-instrumentation-node-js-image",
            help: "The default Node.js agent image",
        }
        AUTO_INSTRUMENTATION_PYTHON_IMAGE: Single {
            flag: "auto-instrumentation-python-image",
            env: "RELATED_IMAGE_AUTO_INSTRUMENTATION_PYTHON",
            key: "auto-instrumentation-python-image",
            help: "The default Python agent image",
        }
        AUTO_INSTRUMENTATION_DOTNET_IMAGE: Single {
            flag: "auto-instrumentation-dotnet-image",
            env: "RELATED_IMAGE_AUTO_INSTRUMENTATION_DOTNET",
            key: "auto-instrumentation-dot-net-image",
            help: "The default .NET agent image",
        }
        AUTO_INSTRUMENTATION_GO_IMAGE: Single {
            flag: "auto-instrumentation-go-image",
            env: "RELATED_IMAGE_AUTO_INSTRUMENTATION_GO",
            key: "auto-instrumentation-go-image",
            help: "The default Go agent image",
        }
        AUTO_INSTRUMENTATION_APACHE_HTTPD_IMAGE: Single {
            flag: "auto-instrumentation-apache-httpd-image",
            env: "RELATED_IMAGE_AUTO_INSTRUMENTATION_APACHE_HTTPD",
            key: "auto-instrumentation-apache-httpd-image",
            help: "The default Apache httpd module image",
        }
        AUTO_INSTRUMENTATION_NGINX_IMAGE: Single {
            flag: "auto-instrumentation-nginx-image",
            env: "RELATED_IMAGE_AUTO_INSTRUMENTATION_NGINX",
            key: "auto-instrumentation-nginx-image",
            help: "The default nginx module image",
        }
        PRELOAD_IMAGE: Single {
            flag: "preload-image", env: "PRELOAD_IMAGE", key: "preload-image",
            help: "The image with the library that decides inside the container how to load an agent [default: none]",
        }
        PRELOAD_ARCHITECTURES: List {
            flag: "preload-architectures", env: "PRELOAD_ARCHITECTURES", key: "preload-architectures",
            help: "The architectures of that image, as in amd64,arm64 [default: this program's own]",
        }
        COLLECTOR_IMAGE: Single {
            flag: "collector-image", env: "RELATED_IMAGE_COLLECTOR", key: "collector-image",
            help: "The default collector image",
        }
        TARGET_ALLOCATOR_IMAGE: Single {
            flag: "target-allocator-image", env: "RELATED_IMAGE_TARGET_ALLOCATOR", key: "targetallocator-image",
            help: "The default target allocator image",
        }
        OPERATOR_OPAMP_BRIDGE_IMAGE: Single {
            flag: "operator-opamp-bridge-image",
            env: "RELATED_IMAGE_OPERATOR_OPAMP_BRIDGE",
            key: "operatoropampbridge-image",
            help: "The default OpAMP bridge image",
        }
        LABELS_FILTER: List {
            flag: "labels-filter", env: "LABELS_FILTER", key: "labels-filter",
            help: "A regular expression for labels that a resource's objects do not get; can be repeated",
        }
        ANNOTATIONS_FILTER: List {
            flag: "annotations-filter", env: "ANNOTATIONS_FILTER", key: "annotations-filter",
            help: "The same for annotations [default: kubectl's last-applied one]",
        }
        CREATE_RBAC_PERMISSIONS: Switch {
            flag: "create-rbac-permissions", key: "create-rbac-permissions",
            help: "Give collectors the rights that their configs need [default: if the operator may; offline, true]",
        }
        DEFAULT_INSTRUMENTATION: Single {
            flag: "default-instrumentation", env: "DEFAULT_INSTRUMENTATION", key: "default-instrumentation",
            help: "The namespace/name that \"true\" means in a namespace with no Instrumentation",
        }
        AUTO_ANNOTATION_CONFIG: Single {
            flag: "auto-annotation-config", env: "AUTO_ANNOTATION_CONFIG", key: "auto-annotation-config",
            help: "JSON, or @file: the workloads and namespaces to annotate; {} only cleans up",
        }
        AUTO_MONITOR_CONFIG: Single {
            flag: "auto-monitor-config", env: "AUTO_MONITOR_CONFIG", key: "auto-monitor-config",
            help: "JSON, or @file: annotate the workloads behind Services",
        }
        DISABLE_AUTO_ANNOTATION: Switch {
            flag: "disable-auto-annotation", env: "DISABLE_AUTO_ANNOTATION",
            help: "Ignore --auto-annotation-config",
        }
        DISABLE_AUTO_MONITOR: Switch {
            flag: "disable-auto-monitor", env: "DISABLE_AUTO_MONITOR",
            help: "Ignore --auto-monitor-config",
        }
        FEATURE_GATES: List {
            flag: "feature-gates", env: "FEATURE_GATES", key: "feature-gates",
            help: "Comma-separated gates; a leading - turns one off",
        }
    }

    Operator {
        ENABLE_WEBHOOKS: Switch {
            flag: "enable-webhooks", env: "ENABLE_WEBHOOKS", key: "enable-webhooks",
            help: "Serve the webhooks [default: true]",
        }
        ENABLE_LEADER_ELECTION: Switch {
            flag: "enable-leader-election", env: "ENABLE_LEADER_ELECTION", key: "enable-leader-election",
            help: "Reconcile only while holding the Lease [default: true]",
        }
        SURVEY_INTERVAL: Single {
            flag: "survey-interval", env: "SURVEY_INTERVAL", key: "survey-interval",
            help: "How often to list all pods, for metrics, policies' status and their repair [default: 5m]",
        }
        ROLLBACK: Switch {
            flag: "rollback", env: "ROLLBACK", key: "rollback",
            help: "Withhold an injection with which pods fail, and replace those pods [default: true]",
        }
        INVENTORY: Switch {
            flag: "inventory", env: "INVENTORY", key: "inventory",
            help: "The nodes' agents run the inventory, so record what they find [default: false]",
        }
        RELAY: Switch {
            flag: "relay", env: "RELAY", key: "relay",
            help: "Pass teams' requests on to the agents, as the APIService v1alpha1.agents.binnacle.dev [default: false]",
        }
        AGENT_NAMESPACE: Single {
            flag: "agent-namespace", env: "AGENT_NAMESPACE", key: "agent-namespace",
            help: "The namespace of the agents' pods, for --relay and to notice when a node's reports are no longer kept up [default: none]",
        }
        FIPS_DISABLED_COMPONENTS: List {
            flag: "fips-disabled-components", env: "FIPS_DISABLED_COMPONENTS", key: "fips-disabled-components",
            help: "Components to refuse on a host in FIPS mode, as in receiver.name",
        }
        WEBHOOK_PORT: Single {
            flag: "webhook-port", env: "WEBHOOK_PORT", key: "webhook-port",
            help: "The webhooks' port [default: 9443]",
        }
        CERT_DIR: Single {
            flag: "cert-dir",
            help: "The folder with the webhooks' tls.crt and tls.key [default: $TMPDIR/k8s-webhook-server/serving-certs]",
        }
        WEBHOOK_CONFIGURATION: Single {
            flag: "webhook-configuration",
            help: "The name of the two webhook configurations; with it, the collector's CRD is kept pointing where they do",
        }
        WEBHOOK_SERVICE: Single {
            flag: "webhook-service",
            help: "The webhooks' Service, in the operator's namespace [default: binnacle-webhook]",
        }
        CERT_SECRET: Single {
            flag: "cert-secret",
            help: "Issue and rotate the certificate, keep it in this Secret, and set the CA bundles; needs --webhook-configuration",
        }
        TLS_MIN_VERSION: Single {
            flag: "tls-min-version", env: "TLS_MIN_VERSION", key: "tls.minversion",
            help: "VersionTLS12 or VersionTLS13 [default: VersionTLS12]",
        }
        TLS_CIPHER_SUITES: List {
            flag: "tls-cipher-suites", env: "TLS_CIPHER_SUITES", key: "tls.ciphersuites",
            help: "The TLS 1.2 cipher suites to offer, by IANA name",
        }
        HEALTH_PROBE_ADDR: Single {
            flag: "health-probe-addr", env: "HEALTH_PROBE_ADDR", key: "health-probe-addr",
            help: "The address of /healthz and /readyz, or 0 for none [default: :8081]",
        }
        METRICS_ADDR: Single {
            flag: "metrics-addr", env: "METRICS_ADDR", key: "metrics-addr",
            help: "The address of /metrics, or 0 for none [default: :8443]",
        }
        METRICS_SECURE: Switch {
            flag: "metrics-secure", env: "METRICS_SECURE", key: "metrics-secure",
            help: "Serve /metrics over TLS, to callers whom RBAC allows [default: true, false with --local]",
        }
        METRICS_TLS_CERT_FILE: Single {
            flag: "metrics-tls-cert-file", env: "METRICS_TLS_CERT_FILE", key: "metrics-tls-cert-file",
            help: "The certificate for /metrics [default: a self-signed one]",
        }
        METRICS_TLS_KEY_FILE: Single {
            flag: "metrics-tls-key-file", env: "METRICS_TLS_KEY_FILE", key: "metrics-tls-key-file",
            help: "The key of that certificate",
        }
        IGNORE_MISSING_COLLECTOR_CRDS: Switch {
            flag: "ignore-missing-collector-crds",
            env: "IGNORE_MISSING_COLLECTOR_CRDS",
            key: "ignore-missing-collector-crds",
            help: "Run without the collector CRDs; --local does not install them [default: false]",
        }
        ZAP_LOG_LEVEL: Single {
            flag: "zap-log-level",
            help: "debug, info, warn or error [default: info]",
        }
        ZAP_ENCODER: Single {
            flag: "zap-encoder",
            help: "json or console [default: json]",
        }
    }

    Unsupported {
        CLUSTEROBSERVABILITY_COLLECTOR_IMAGE: Single {
            flag: "clusterobservability-collector-image", key: "clusterobservability-collector-image",
            help: "binnacle has no ClusterObservability resource",
        }
        PPROF_ADDR: Single {
            flag: "pprof-addr", env: "PPROF_ADDR", key: "pprof-addr",
            help: "binnacle is not a Go program",
        }
        ENABLE_CR_METRICS: Switch {
            flag: "enable-cr-metrics", env: "ENABLE_CR_METRICS", key: "enable-cr-metrics",
            help: "binnacle has no metrics of collectors' components",
        }
        CREATE_SM_OPERATOR_METRICS: Switch {
            flag: "create-sm-operator-metrics",
            env: "CREATE_SM_OPERATOR_METRICS",
            key: "create-service-monitor-operator-metrics",
            help: "binnacle creates no ServiceMonitor for itself",
        }
        OPENSHIFT_CREATE_DASHBOARD: Switch {
            flag: "openshift-create-dashboard", env: "OPENSHIFT_CREATE_DASHBOARD", key: "openshift-create-dashboard",
            help: OPENSHIFT,
        }
        OPENSHIFT_WEBHOOK_REPLICAS: Single {
            flag: "openshift-webhook-replicas", env: "OPENSHIFT_WEBHOOK_REPLICAS", key: "openshift-webhook-replicas",
            help: OPENSHIFT,
        }
        TLS_CLUSTER_PROFILE: Switch {
            flag: "tls-cluster-profile", env: "TLS_CLUSTER_PROFILE", key: "tls.useclusterprofile",
            help: OPENSHIFT,
        }
        TLS_CONFIGURE_OPERANDS: Switch {
            flag: "tls-configure-operands", env: "TLS_CONFIGURE_OPERANDS", key: "tls.configureoperands",
            help: OPENSHIFT,
        }
        ZAP_DEVEL: Switch {
            flag: "zap-devel",
            help: "use --zap-log-level and --zap-encoder",
        }
        ZAP_STACKTRACE_LEVEL: Single {
            flag: "zap-stacktrace-level",
            help: LOG_KEYS,
        }
        ZAP_TIME_ENCODING: Single {
            flag: "zap-time-encoding",
            help: LOG_KEYS,
        }
        ZAP_MESSAGE_KEY: Single {
            flag: "zap-message-key", env: "ZAP_MESSAGE_KEY", key: "zap.message-key",
            help: LOG_KEYS,
        }
        ZAP_LEVEL_KEY: Single {
            flag: "zap-level-key", env: "ZAP_LEVEL_KEY", key: "zap.level-key",
            help: LOG_KEYS,
        }
        ZAP_TIME_KEY: Single {
            flag: "zap-time-key", env: "ZAP_TIME_KEY", key: "zap.time-key",
            help: LOG_KEYS,
        }
        ZAP_LEVEL_FORMAT: Single {
            flag: "zap-level-format", env: "ZAP_LEVEL_FORMAT", key: "zap.level-format",
            help: LOG_KEYS,
        }
    }
}

/// The settings of one language's agent.
pub struct Agent {
    /// Whether it may be injected.
    pub enabled: Switch,
    /// Its default image.
    pub image: Single,
}

/// The settings of a language's agent. `None` for the SDK's variables, which need no agent.
pub fn agent(language: Language) -> Option<Agent> {
    let (enabled, image) = match language {
        Language::Java => (ENABLE_JAVA_INSTRUMENTATION, AUTO_INSTRUMENTATION_JAVA_IMAGE),
        Language::Nodejs => (ENABLE_NODEJS_INSTRUMENTATION, AUTO_INSTRUMENTATION_NODEJS_IMAGE),
        Language::Python => (ENABLE_PYTHON_INSTRUMENTATION, AUTO_INSTRUMENTATION_PYTHON_IMAGE),
        Language::Dotnet => (ENABLE_DOTNET_INSTRUMENTATION, AUTO_INSTRUMENTATION_DOTNET_IMAGE),
        Language::Go => (ENABLE_GO_INSTRUMENTATION, AUTO_INSTRUMENTATION_GO_IMAGE),
        Language::ApacheHttpd => (ENABLE_APACHE_HTTPD_INSTRUMENTATION, AUTO_INSTRUMENTATION_APACHE_HTTPD_IMAGE),
        Language::Nginx => (ENABLE_NGINX_INSTRUMENTATION, AUTO_INSTRUMENTATION_NGINX_IMAGE),
        Language::Sdk => return None,
    };
    Some(Agent { enabled, image })
}

/// The setting that has a flag, for reading a command line.
pub(super) fn with_flag(flag: &str) -> Option<&'static Definition> {
    ALL.iter().copied().find(|definition| definition.flag == flag)
}

/// The setting that has a key, for reading a config file.
pub(super) fn with_key(key: &str) -> Option<&'static Definition> {
    ALL.iter().copied().find(|definition| definition.key == Some(key))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_two_settings_share_a_name() {
        for (index, one) in ALL.iter().enumerate() {
            for other in &ALL[..index] {
                assert_ne!(one.flag, other.flag);
                assert!(one.env.is_none() || one.env != other.env, "{}", one.flag);
                assert!(one.key.is_none() || one.key != other.key, "{}", one.flag);
            }
        }
    }

    #[test]
    fn each_language_has_the_settings_that_are_named_after_it() {
        for language in Language::ALL.into_iter().filter(|language| *language != Language::Sdk) {
            let Agent { enabled, image } = agent(language).unwrap();
            assert_eq!(enabled.0.flag, format!("enable-{}-instrumentation", language.name()));
            assert_eq!(image.0.flag, format!("auto-instrumentation-{}-image", language.name()));
        }
    }
}
