//! Every setting, with its flag, environment variable and key in the config file. The names are the OpenTelemetry
//! Operator's, irregular ones included.

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    /// `--flag` or `--flag=false`
    Switch,
    Text,
    /// The flag can be repeated; the variable is comma-separated.
    List,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    /// It changes plans, so the offline commands take it too.
    Plan,
    Operator,
    /// It is accepted with a warning, whose reason is the help text.
    Unsupported,
}

pub struct Setting {
    pub reach: Reach,
    pub shape: Shape,
    pub flag: &'static str,
    /// Empty if there is none.
    pub env: &'static str,
    /// A dot stands for nesting. Empty if there is none.
    pub key: &'static str,
    pub help: &'static str,
}

use Reach::{Operator, Plan, Unsupported};
use Shape::{List, Switch, Text};

const fn row(reach: Reach, shape: Shape, [flag, env, key]: [&'static str; 3], help: &'static str) -> Setting {
    Setting { reach, shape, flag, env, key, help }
}

const LOG_KEYS: &str = "the log's field names and formats are fixed";
const OPENSHIFT: &str = "binnacle has no integration with OpenShift's console or TLS profile";

#[rustfmt::skip]
pub static SETTINGS: &[Setting] = &[
    row(Plan, Text, ["config-file", "", ""], "A YAML file of settings; variables and flags win over it"),
    row(Plan, Text, ["watch-namespace", "WATCH_NAMESPACE", "watch-namespace"], "The scope: comma-separated namespaces to act in [default: all]"),
    row(Plan, Text, ["operator-namespace", "NAMESPACE", ""], "The operator's own namespace, which any pod in scope may refer to [default: binnacle-system]"),
    row(Plan, Switch, ["enable-java-instrumentation", "ENABLE_JAVA_AUTO_INSTRUMENTATION", "enable-java-auto-instrumentation"], "Inject Java [default: true]"),
    row(Plan, Switch, ["enable-nodejs-instrumentation", "ENABLE_NODEJS_AUTO_INSTRUMENTATION", "enable-node-js-auto-instrumentation"], "Inject Node.js [default: true]"),
    row(Plan, Switch, ["enable-python-instrumentation", "ENABLE_PYTHON_AUTO_INSTRUMENTATION", "enable-python-auto-instrumentation"], "Inject Python [default: true]"),
    row(Plan, Switch, ["enable-dotnet-instrumentation", "ENABLE_DOTNET_AUTO_INSTRUMENTATION", "enable-dot-net-auto-instrumentation"], "Inject .NET [default: true]"),
    row(Plan, Switch, ["enable-go-instrumentation", "ENABLE_GO_AUTO_INSTRUMENTATION", "enable-go-auto-instrumentation"], "Inject Go [default: false]"),
    row(Plan, Switch, ["enable-apache-httpd-instrumentation", "ENABLE_APACHE_HTTPD_AUTO_INSTRUMENTATION", "enable-apache-httpd-instrumentation"], "Inject Apache httpd [default: true]"),
    row(Plan, Switch, ["enable-nginx-instrumentation", "ENABLE_NGINX_AUTO_INSTRUMENTATION", "enable-nginx-auto-instrumentation"], "Inject nginx [default: false]"),
    row(Plan, Switch, ["enable-multi-instrumentation", "ENABLE_MULTI_INSTRUMENTATION", "enable-multi-instrumentation"], "Read each language's own container list [default: true]"),
    row(Plan, Switch, ["enable-instrumentation-crds", "", "enable-instrumentation-crds"], "With false, \"true\" means the config file's `instrumentations` [default: true]"),
    row(Plan, Text, ["auto-instrumentation-java-image", "RELATED_IMAGE_AUTO_INSTRUMENTATION_JAVA", "auto-instrumentation-java-image"], "The default Java agent image"),
    row(Plan, Text, ["auto-instrumentation-nodejs-image", "RELATED_IMAGE_AUTO_INSTRUMENTATION_NODEJS", "auto-instrumentation-node-js-image"], "The default Node.js agent image"),
    row(Plan, Text, ["auto-instrumentation-python-image", "RELATED_IMAGE_AUTO_INSTRUMENTATION_PYTHON", "auto-instrumentation-python-image"], "The default Python agent image"),
    row(Plan, Text, ["auto-instrumentation-dotnet-image", "RELATED_IMAGE_AUTO_INSTRUMENTATION_DOTNET", "auto-instrumentation-dot-net-image"], "The default .NET agent image"),
    row(Plan, Text, ["auto-instrumentation-go-image", "RELATED_IMAGE_AUTO_INSTRUMENTATION_GO", "auto-instrumentation-go-image"], "The default Go agent image"),
    row(Plan, Text, ["auto-instrumentation-apache-httpd-image", "RELATED_IMAGE_AUTO_INSTRUMENTATION_APACHE_HTTPD", "auto-instrumentation-apache-httpd-image"], "The default Apache httpd module image"),
    row(Plan, Text, ["auto-instrumentation-nginx-image", "RELATED_IMAGE_AUTO_INSTRUMENTATION_NGINX", "auto-instrumentation-nginx-image"], "The default nginx module image"),
    row(Plan, Text, ["collector-image", "RELATED_IMAGE_COLLECTOR", "collector-image"], "The default collector image"),
    row(Plan, Text, ["target-allocator-image", "RELATED_IMAGE_TARGET_ALLOCATOR", "targetallocator-image"], "The default target allocator image"),
    row(Plan, Text, ["operator-opamp-bridge-image", "RELATED_IMAGE_OPERATOR_OPAMP_BRIDGE", "operatoropampbridge-image"], "The default OpAMP bridge image"),
    row(Plan, List, ["labels-filter", "LABELS_FILTER", "labels-filter"], "A regular expression for labels that a resource's objects do not get; can be repeated"),
    row(Plan, List, ["annotations-filter", "ANNOTATIONS_FILTER", "annotations-filter"], "The same for annotations [default: kubectl's last-applied one]"),
    row(Plan, Switch, ["create-rbac-permissions", "", "create-rbac-permissions"], "Give collectors the rights that their configs need [default: if the operator may; offline, true]"),
    row(Plan, Text, ["default-instrumentation", "DEFAULT_INSTRUMENTATION", "default-instrumentation"], "The namespace/name that \"true\" means in a namespace with no Instrumentation"),
    row(Plan, Text, ["auto-annotation-config", "AUTO_ANNOTATION_CONFIG", "auto-annotation-config"], "JSON, or @file: the workloads and namespaces to annotate; {} only cleans up"),
    row(Plan, Text, ["auto-monitor-config", "AUTO_MONITOR_CONFIG", "auto-monitor-config"], "JSON, or @file: annotate the workloads behind Services"),
    row(Plan, Switch, ["disable-auto-annotation", "DISABLE_AUTO_ANNOTATION", ""], "Ignore --auto-annotation-config"),
    row(Plan, Switch, ["disable-auto-monitor", "DISABLE_AUTO_MONITOR", ""], "Ignore --auto-monitor-config"),
    row(Plan, List, ["feature-gates", "FEATURE_GATES", "feature-gates"], "Comma-separated gates; a leading - turns one off"),

    row(Operator, Switch, ["enable-webhooks", "ENABLE_WEBHOOKS", "enable-webhooks"], "Serve the webhooks [default: true]"),
    row(Operator, Switch, ["enable-leader-election", "ENABLE_LEADER_ELECTION", "enable-leader-election"], "Reconcile only while holding the Lease [default: true]"),
    row(Operator, Text, ["survey-interval", "SURVEY_INTERVAL", "survey-interval"], "How often to list all pods, for metrics, policies' status and their repair [default: 5m]"),
    row(Operator, List, ["fips-disabled-components", "FIPS_DISABLED_COMPONENTS", "fips-disabled-components"], "Components to refuse on a host in FIPS mode, as in receiver.name"),
    row(Operator, Text, ["webhook-port", "WEBHOOK_PORT", "webhook-port"], "The webhooks' port [default: 9443]"),
    row(Operator, Text, ["cert-dir", "", ""], "The folder with the webhooks' tls.crt and tls.key [default: $TMPDIR/k8s-webhook-server/serving-certs]"),
    row(Operator, Text, ["webhook-configuration", "", ""], "The name of the two webhook configurations; with it, the collector's CRD is kept pointing where they do"),
    row(Operator, Text, ["webhook-service", "", ""], "The webhooks' Service, in the operator's namespace [default: binnacle-webhook]"),
    row(Operator, Text, ["cert-secret", "", ""], "Issue and rotate the certificate, keep it in this Secret, and set the CA bundles; needs --webhook-configuration"),
    row(Operator, Text, ["tls-min-version", "TLS_MIN_VERSION", "tls.minversion"], "VersionTLS12 or VersionTLS13 [default: VersionTLS12]"),
    row(Operator, List, ["tls-cipher-suites", "TLS_CIPHER_SUITES", "tls.ciphersuites"], "The TLS 1.2 cipher suites to offer, by IANA name"),
    row(Operator, Text, ["health-probe-addr", "HEALTH_PROBE_ADDR", "health-probe-addr"], "The address of /healthz and /readyz, or 0 for none [default: :8081]"),
    row(Operator, Text, ["metrics-addr", "METRICS_ADDR", "metrics-addr"], "The address of /metrics, or 0 for none [default: :8443]"),
    row(Operator, Switch, ["metrics-secure", "METRICS_SECURE", "metrics-secure"], "Serve /metrics over TLS, to callers whom RBAC allows [default: true, false with --local]"),
    row(Operator, Text, ["metrics-tls-cert-file", "METRICS_TLS_CERT_FILE", "metrics-tls-cert-file"], "The certificate for /metrics [default: a self-signed one]"),
    row(Operator, Text, ["metrics-tls-key-file", "METRICS_TLS_KEY_FILE", "metrics-tls-key-file"], "The key of that certificate"),
    row(Operator, Switch, ["ignore-missing-collector-crds", "IGNORE_MISSING_COLLECTOR_CRDS", "ignore-missing-collector-crds"], "Run without the collector CRDs; --local does not install them [default: false]"),
    row(Operator, Text, ["zap-log-level", "", ""], "debug, info, warn or error [default: info]"),
    row(Operator, Text, ["zap-encoder", "", ""], "json or console [default: json]"),

    row(Unsupported, Text, ["clusterobservability-collector-image", "", "clusterobservability-collector-image"], "binnacle has no ClusterObservability resource"),
    row(Unsupported, Text, ["pprof-addr", "PPROF_ADDR", "pprof-addr"], "binnacle is not a Go program"),
    row(Unsupported, Switch, ["enable-cr-metrics", "ENABLE_CR_METRICS", "enable-cr-metrics"], "binnacle has no metrics of collectors' components"),
    row(Unsupported, Switch, ["create-sm-operator-metrics", "CREATE_SM_OPERATOR_METRICS", "create-service-monitor-operator-metrics"], "binnacle creates no ServiceMonitor for itself"),
    row(Unsupported, Switch, ["openshift-create-dashboard", "OPENSHIFT_CREATE_DASHBOARD", "openshift-create-dashboard"], OPENSHIFT),
    row(Unsupported, Text, ["openshift-webhook-replicas", "OPENSHIFT_WEBHOOK_REPLICAS", "openshift-webhook-replicas"], OPENSHIFT),
    row(Unsupported, Switch, ["tls-cluster-profile", "TLS_CLUSTER_PROFILE", "tls.useclusterprofile"], OPENSHIFT),
    row(Unsupported, Switch, ["tls-configure-operands", "TLS_CONFIGURE_OPERANDS", "tls.configureoperands"], OPENSHIFT),
    row(Unsupported, Switch, ["zap-devel", "", ""], "use --zap-log-level and --zap-encoder"),
    row(Unsupported, Text, ["zap-stacktrace-level", "", ""], LOG_KEYS),
    row(Unsupported, Text, ["zap-time-encoding", "", ""], LOG_KEYS),
    row(Unsupported, Text, ["zap-message-key", "ZAP_MESSAGE_KEY", "zap.message-key"], LOG_KEYS),
    row(Unsupported, Text, ["zap-level-key", "ZAP_LEVEL_KEY", "zap.level-key"], LOG_KEYS),
    row(Unsupported, Text, ["zap-time-key", "ZAP_TIME_KEY", "zap.time-key"], LOG_KEYS),
    row(Unsupported, Text, ["zap-level-format", "ZAP_LEVEL_FORMAT", "zap.level-format"], LOG_KEYS),
];
