image:
  # No image is published. Build one with `just dist`, and push it to your own registry.
  repository: localhost/binnacle
  # The default is the chart's appVersion. A digest wins over a tag.
  tag: ""
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# A library that decides, inside each Java, Node.js, Python and .NET container, whether and how to load the agent.
preload:
  enabled: true
  # The whole name of a copy of the operator's image. Pods of every namespace pull it, and without imagePullSecrets.
  # The default is the operator's image.
  image: ""

# Withhold an injection from a workload whose pods fail with it, and replace those pods. This grants the right to delete pods.
rollback:
  enabled: true

# The namespaces to act in; they must exist. Caches, webhook selectors and RBAC all follow. Empty means all.
watchNamespaces: []

# The operator's flags, without their dashes; see `binnacle operator --help`. The chart itself sets those for scope,
# ports, metrics, certificates, roles, the preload image, rollback, the inventory and the relay. For example:
#   enable-go-instrumentation: true
#   collector-image: registry.example/otelcol:0.158.0
#   labels-filter: ["^argocd"]
settings: {}
# The CloudWatch agent operator's two ways to choose workloads, as mappings.
autoAnnotation: null
autoMonitor: null
# The spec that "true" means under the setting enable-instrumentation-crds: false.
inlineInstrumentation: null
# The operator's variables. Collectors inherit HTTP_PROXY, HTTPS_PROXY and NO_PROXY.
env: []

certificate:
  # operator: it issues and rotates its own. cert-manager: that does. secret: you do.
  source: operator
  # With secret: a Secret in the release's namespace, with tls.crt and tls.key for binnacle-webhook.NAMESPACE.svc,
  # and its authority as PEM.
  secretName: ""
  caBundle: ""
  # With cert-manager: an issuer that fills in ca.crt. By default the chart makes an authority of its own.
  issuerRef: {}

crds:
  # They stay at an uninstall. Of several releases in a cluster, only one installs them.
  install: true
  # For CRDs that you apply from `binnacle crds`: lets this release keep their conversion webhook working.
  convert: false

rbac:
  # Adds the role binnacle-team to view, edit and admin, so that a team can use status, explain and discover in its namespace.
  aggregate: true
  # Lets the operator give collectors the cluster-wide rights that their configs need. It must hold those itself.
  collectorRoles: false
  # Further rules for it to hold, such as those of a k8sobjects receiver.
  extraCollectorRules: []

webhooks:
  # 8080 and 8081 are taken by metrics and health.
  port: 9443
  # After this, a pod starts uninstrumented. The operator gives up its own lookups after 2 s.
  podTimeoutSeconds: 3
  resourceTimeoutSeconds: 5

metrics:
  serviceMonitor:
    enabled: false
    labels: {}
    interval: 30s
  # A PrometheusRule. It needs the ServiceMonitor.
  alerts:
    enabled: false
    labels: {}

replicas: 2
podDisruptionBudget:
  enabled: true
resources:
  requests: {cpu: 50m, memory: 64Mi}
  limits: {memory: 256Mi}
priorityClassName: ""
podAnnotations: {}
podLabels: {}
nodeSelector:
  kubernetes.io/os: linux
tolerations: []
affinity: {}
# By default, replicas spread over nodes and zones where they can.
topologySpreadConstraints: []

# A DaemonSet, with a container for each part that is enabled.
agent:
  image:
    repository: localhost/binnacle-agent
    tag: ""
    digest: ""
    pullPolicy: IfNotPresent
  # It must exist, and allow the privileged Pod Security level. The default is the release's.
  namespace: ""
  priorityClassName: ""
  # The agents run only on nodes of these architectures. `just dist` sets those that it has built the image for.
  architectures: [amd64, arm64]
  nodeSelector:
    kubernetes.io/os: linux
  tolerations:
    - operator: Exists
  # On OpenShift, the agents' account may use these SecurityContextConstraints. With "", the chart grants none.
  securityContextConstraints: privileged

  # With the profiler or the guard, the operator passes teams' requests on to the agents, each for its own namespace.
  # That is an APIService, so only one release in a cluster can have it.
  relay:
    enabled: true

  # Finds each container's language for `binnacle discover` and `languages: [auto]`, and sees whether it sends telemetry.
  # With watchNamespaces, it looks only at the pods of those. It needs Kubernetes 1.30.
  inventory:
    enabled: false
    # Where SELinux is on, an ordinary container may not read other containers' processes.
    seLinuxOptions:
      type: spc_t
    resources:
      requests: {cpu: 5m, memory: 32Mi}
      limits: {memory: 128Mi}

  # The profiler. With watchNamespaces, it samples only the pods of those.
  profile:
    enabled: false
    # Profile all the time, and keep that on each node, for `binnacle why` and `binnacle profile --since`.
    history:
      enabled: false
      # On each node. It outlives the agent's pod, and an uninstall.
      dir: /var/lib/binnacle-history
      maxSize: 512Mi
      maxAge: 48h
      # Also keep where threads were blocked. That times each switch of threads on the node.
      offCpu: true
    otlp:
      # With one, the node is profiled all the time. Without this and the history, only when `binnacle profile` asks.
      endpoint: ""
      protocol: grpc
      # A Secret that is mounted at /tls, for the OTEL_EXPORTER_OTLP_* variables that name files.
      tlsSecret: ""
    frequency: 19
    # Sample only the pods with these labels, as in kubectl's -l.
    podSelector: ""
    # Each attribute, and the pod label that gives its value.
    labelAttributes:
      app.label.component: app.kubernetes.io/component
    # Further variables, such as OTEL_EXPORTER_OTLP_HEADERS.
    env: []
    # SYS_ADMIN where kernel.perf_event_paranoid is above 2, as on Debian and Ubuntu. SYS_RESOURCE on Linux 5.10.
    extraCapabilities: []
    # CRI-O's RuntimeDefault forbids the system calls bpf and perf_event_open. containerd's allows them.
    seccompProfile:
      type: Unconfined
    # Where SELinux is on, as on OpenShift and Bottlerocket, an ordinary container may not read other containers' processes.
    seLinuxOptions:
      type: spc_t
    resources:
      requests: {cpu: 50m, memory: 64Mi}
      limits: {memory: 512Mi}

  # The guard. It measures who delays whom, for `binnacle neighbours`, and changes nothing until a NodePolicy, or Koordinator's ConfigMap, asks it to.
  qos:
    enabled: false
    # Only log what would be done.
    dryRun: false
    # Measure waits with BPF, which takes CAP_BPF and CAP_PERFMON. Without it there are only totals, and no culprits.
    bpf: true
    # The default is RuntimeDefault. Where that forbids the system call bpf, as CRI-O's may, set {type: Unconfined}.
    seccompProfile: {}
    # The right to evict, and an admission policy that confines each agent to its own node's best-effort pods.
    evict: false
    # Mount /proc/sys/vm and /sys/fs/resctrl, for the controls that write there. resctrl must be mounted on the nodes.
    sysctls: false
    resctrl: false
    # As in koordinator-system/slo-controller-config.
    koordinatorConfig: ""
    # As in /proc/PID/cgroup. The default is detected. The profiler's history uses it too.
    kubepodsCgroup: ""
    # On each node: the audit and the saved originals.
    stateDir: /var/lib/binnacle-agent
    resources:
      requests: {cpu: 20m, memory: 32Mi}
      limits: {memory: 128Mi}
