# Values for the fields that are drawn from the schemas. A key lists ends of paths, in which # is an item of a list and
# * a value of a mapping; the longest end that matches is used. A field with no entry gets values by its type.
#
#   good:   valid in at least some pods
#   slips:  what someone might write by mistake; Kubernetes accepts a few of them
#   shared: the mapping takes one of its fields, beside these
#
# Each namespace has a ConfigMap and a claim named a, and each pod the volumes data and disk.

# Containers
containers.#:
  good:
    - {name: app, image: "app:1"}
    - {name: other, image: "registry.example:5000/other@sha256:ab"}
initContainers.#:
  good:
    - {name: prepare, image: busybox, restartPolicy: Always}
    - {name: setup, image: busybox}
containers.#.name initContainers.#.name:
  good: [extra, opentelemetry-auto-instrumentation-extension-0, otel-agent-source-container-clone-nginx]
  slips: [App, my_app, app, otc-container]
imagePullPolicy pullPolicy: {good: [Always, IfNotPresent, Never], slips: [always, IfNotExists]}
terminationMessagePolicy: {good: [File, FallbackToLogsOnError], slips: [Logs]}
restartPolicy: {good: [Always, Never, OnFailure], slips: [always]}
initContainers.#.restartPolicy: {good: [Always, Always, Never], slips: [always]}
restartPolicyRules.#: {good: [{action: Restart, exitCodes: {operator: In, values: [1]}}]}
action: {good: [Restart]}
resizePolicy.#:
  good: [{resourceName: cpu, restartPolicy: NotRequired}, {resourceName: memory, restartPolicy: RestartContainer}]
resizePolicy.#.resourceName: {good: [cpu, memory], slips: [ephemeral-storage]}
resizePolicy.#.restartPolicy: {good: [NotRequired, RestartContainer], slips: [Always]}
exec: {good: [{command: [a]}]}
command: {good: [[a]]}

# Ports
containers.#.ports.# initContainers.#.ports.#:
  good: [{containerPort: 8080}, {name: metrics, containerPort: 9090}, {containerPort: 9000, hostPort: 9000}]
containers.#.ports initContainers.#.ports:
  good: [[{containerPort: 8080}], [{containerPort: 53}, {containerPort: 53, protocol: UDP}]]
  slips:
    - [{containerPort: 80}, {containerPort: 80}]
    - [{containerPort: 80, hostPort: 80}, {containerPort: 81, hostPort: 80}]
    - [{name: web, containerPort: 80}, {name: web, containerPort: 81}]
ports.#: {good: [{name: extra, port: 9000}, {name: tcp-8888, port: 9001}, {name: host, port: 9002, hostPort: 9002}]}
ports.#.name: {good: [web, otlp-grpc, tcp-4317], slips: [Web, a--b, "80", longer-than-fifteen]}
containerPort hostPort port: {good: [8080, 9000, 4317], slips: [0, -1, 65536]}
httpGet.port tcpSocket.port: {good: [8080, web], slips: [0, 65536, "8080", Web, ""]}
ports.#.protocol: {good: [TCP, UDP, SCTP], slips: [tcp, HTTP]}
hostIP ip nameservers.#: {good: [127.0.0.1]}

# Variables
env.#:
  shared: [name]
  good:
    - {name: A, value: a}
    - {name: JAVA_TOOL_OPTIONS, value: -Xmx1g}
    - {name: NODE_OPTIONS, valueFrom: {secretKeyRef: {name: a, key: a, optional: true}}}
    - {name: PYTHONPATH, valueFrom: {configMapKeyRef: {name: a, key: a}}}
    - {name: LIMIT, valueFrom: {resourceFieldRef: {resource: limits.memory}}}
  slips: [{name: A, value: a, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]
env.#.name prefix: {good: [B, my.var-1, 1st, "a b", OTEL_RESOURCE_ATTRIBUTES], slips: [A=1, é, "a\tb"]}
valueFrom:
  shared: []
  good: [{fieldRef: {fieldPath: metadata.name}}]
  slips: [{fieldRef: {fieldPath: metadata.name}, secretKeyRef: {name: a, key: a}}]
envFrom.#:
  shared: [prefix]
  good: [{configMapRef: {name: a}}, {secretRef: {name: a}}]
  slips: [{configMapRef: {name: a}, secretRef: {name: a}}]
configMapRef secretRef nodePublishSecretRef configMap sources.#.secret: {good: [{name: a}]}
configMapKeyRef secretKeyRef: {good: [{name: a, key: a}, {name: a, key: a, optional: true}], slips: [{key: a}]}
configMapKeyRef.key secretKeyRef.key: {good: [a, binary, A_b.c-d], slips: [a/b, "a b", ., ..a]}
fileKeyRef.volumeName: {good: [data], slips: [disk, nowhere]}
fieldRef.apiVersion: {good: [v1], slips: [apps/v1, V1]}
fieldPath:
  good: [metadata.name, metadata.uid, "metadata.labels['app']", "metadata.annotations['Example.com/Note']"]
  slips:
    - metadata.labels
    - spec.host
    - spec.nodename
    - status.podIP
    - status.phase
    - "metadata.labels['']"
    - "metadata.labels['a b']"
    - "metadata.labels['Example.com/app']"
    - 'metadata.labels["app"]'
    - "spec.nodeSelector['a']"
resourceFieldRef:
  good: [{containerName: app, resource: limits.memory}]
  slips:
    - {resource: limits.cpu}
    - {containerName: app, resource: limits.cpu, divisor: 1Mi}
    - {containerName: app, resource: limits.cpu, divisor: 1u}
    - {containerName: app, resource: limits.cpu, divisor: "0.001"}
    - {containerName: app, resource: limits.cpu, divisor: 1000m}
resourceFieldRef.resource:
  good: [limits.cpu, requests.memory, limits.ephemeral-storage, limits.hugepages-2Mi]
  slips: [cpu, limits.mem, limits.example.com/gpu]
containerName: {good: [app], slips: [absent]}
divisor:
  good: ["0", 1, "1", 1Mi, 1k]
  slips: [1m, 2Mi, 1024, 1000, 1024Ki, 1000k, "1e3", "+1", "01", "1.", "1.0", 1E, 1Ei, "0.9999", -1]

# Resources
resources resourceRequirements:
  good:
    - {requests: {cpu: 100m}}
    - {limits: {cpu: 200m, memory: 100Mi}}
    - {requests: {cpu: 100m, memory: 100Mi}, limits: {cpu: 200m, memory: 200Mi}}
    - {limits: {memory: 100Mi, hugepages-2Mi: 4Mi}}
    - {requests: {example.com/gpu: 1}, limits: {example.com/gpu: 1}}
  slips:
    - {requests: {cpu: 2}, limits: {cpu: 1}}
    - {requests: {example.com/gpu: 1}, limits: {example.com/gpu: 2}}
    - {requests: {memory: 100Mi, hugepages-2Mi: 2Mi}}
    - {limits: {hugepages-2Mi: 2Mi}}
limits requests overhead:
  good: [{cpu: 200m}, {cpu: 200m, memory: 200Mi}, {ephemeral-storage: 1Gi}, {kubernetes.io/batch-cpu: 500m}]
  slips:
    - {mem: 1Gi}
    - {CPU: 1}
    - {storage: 1Gi}
    - {gpu: 1}
    - {example.com/gpu: 4}
    - {example.com/gpu: 500m}
    - {Example.com/gpu: 1}
    - {requests.example.com/gpu: 1}
    - {memory: 200Mi, hugepages-2Mi: 3Mi}
    - {memory: 200Mi, hugepages-big: 2Mi}
claims.#: {good: [{name: a}]}
claims: {slips: [[{name: a}, {name: a, request: b}], [{name: a, request: b}, {name: a, request: c}]]}
resourceClaims.#: {shared: [name], good: [{name: a, resourceClaimName: a}]}

# Security contexts
containers.#.securityContext initContainers.#.securityContext initContainerSecurityContext go.securityContext:
  good:
    - {}
    - {runAsUser: 1000}
    - {privileged: true}
    - {runAsNonRoot: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}}
  slips:
    - {privileged: true, allowPrivilegeEscalation: false}
    - {capabilities: {add: [CAP_SYS_ADMIN]}, allowPrivilegeEscalation: false}
    - {capabilities: {add: [SYS_ADMIN]}, allowPrivilegeEscalation: false}
runAsUser runAsGroup: {good: [0, 1000], slips: [-1, 2147483648]}
add.# drop.#: {good: [ALL, NET_BIND_SERVICE, SYS_PTRACE]}
procMount: {good: [Default, Unmasked], slips: [unmasked]}
seccompProfile appArmorProfile:
  good: [{type: RuntimeDefault}, {type: Unconfined}, {type: Localhost, localhostProfile: a}]
  slips:
    - {type: Localhost}
    - {type: RuntimeDefault, localhostProfile: a}
    - {type: Localhost, localhostProfile: ""}
    - {type: Localhost, localhostProfile: /a}
    - {type: Localhost, localhostProfile: " a"}
seccompProfile.type appArmorProfile.type: {good: [RuntimeDefault, Unconfined], slips: [runtime/default]}
runAsUserName: {good: [a, 'NT AUTHORITY\SYSTEM', 'long.domain.example.com\a'], slips: ['a\b\c', 'a\', '.a\b', a@b, ". "]}
fsGroupChangePolicy: {good: [OnRootMismatch]}
supplementalGroupsPolicy: {good: [Merge]}
seLinuxChangePolicy: {good: [Recursive]}
sysctls.#.name: {good: [kernel.shm_rmid_forced]}

# Probes and hooks
"#.livenessProbe #.readinessProbe #.startupProbe":
  shared: [initialDelaySeconds, timeoutSeconds, periodSeconds, successThreshold, failureThreshold, terminationGracePeriodSeconds]
  good: [{httpGet: {port: 8080}}]
  slips: [{httpGet: {port: 8080}, tcpSocket: {port: 8080}}]
postStart preStop: {shared: [], good: [{exec: {command: [a]}}, {sleep: {seconds: 10}}]}
successThreshold: {good: [1], slips: [0, 2, -1]}
sleep.seconds: {good: [0, 10, 45], slips: [-1]}
terminationGracePeriodSeconds: {good: [5, 60], slips: [0, -1]}
scheme: {good: [HTTP, HTTPS], slips: [http]}
httpHeaders.#.name: {good: [X-Probe], slips: [X_Probe, "X-Probe:"]}
stopSignal: {good: [SIGTERM, SIGRTMIN+1], slips: [TERM]}

# Mounts
volumeMounts.#:
  good: [{name: data, mountPath: /data}, {name: data, mountPath: /data, readOnly: true}]
  slips:
    - {name: data, mountPath: /data, subPath: a, subPathExpr: b}
    - {name: data, mountPath: /data, readOnly: true, recursiveReadOnly: Enabled, mountPropagation: HostToContainer}
volumeMounts.#.name: {good: [data, disk], slips: [nowhere]}
mountPath devicePath:
  good:
    - /data
    - /etc/nginx
    - /usr/local/apache2/conf
    - /opt/opentelemetry-webserver/agent
    - /opt/opentelemetry-webserver/source-conf
    - /otel-auto-instrumentation-java-app
    - /otel-auto-instrumentation-nodejs
    - /otel-auto-instrumentation-python
    - /otel-auto-instrumentation-dotnet
    - /otel-auto-instrumentation-secret-a
mountPropagation: {good: [None, HostToContainer, Bidirectional], slips: [Shared]}
recursiveReadOnly: {good: [Disabled, IfPossible, Enabled], slips: ["true"]}
volumeDevices.#.name: {good: [disk], slips: [data, nowhere]}

# Volumes
volumes.#:
  shared: [name]
  good:
    - {name: extra, emptyDir: {}}
    - {name: kernel-debug, emptyDir: {}}
    - {name: opentelemetry-auto-instrumentation-java, secret: {secretName: a}}
  slips: [{name: extra}, {name: extra, emptyDir: {}, configMap: {name: a}}]
volumes.#.name: {good: [more, otel-nginx-agent], slips: [My_Volume, data]}
secret: {good: [{secretName: a}]}
defaultMode items.#.mode: {good: [256, 0, 511], slips: [644, -1]}
items.#.path serviceAccountToken.path: {good: [a, b/c], slips: [/a, ..data, a/../b, a..b]}
downwardAPI.items.#: {shared: [path, mode], good: [{path: a, fieldRef: {fieldPath: metadata.labels}}]}
sources.#: {shared: [], good: [{configMap: {name: a}}], slips: [{configMap: {name: a}, secret: {name: a}}]}
sources:
  slips: [[{configMap: {name: a, items: [{key: a, path: a}]}}, {secret: {name: a, items: [{key: a, path: a}]}}]]
expirationSeconds: {good: [3600], slips: [60, 4294967297]}
clusterTrustBundle: {good: [{name: a, path: a}]}
podCertificate: {good: [{signerName: example.com/a, keyType: ED25519, keyPath: a}]}
signerName: {good: [example.com/a]}
hostPath.path nfs.path: {good: [/var/log], slips: [var/log, /var/../log]}
hostPath.type: {good: [Directory, ""], slips: [directory]}
csi.driver: {good: [Example.com], slips: [example.com/driver]}
volumes.#.image: {good: [{reference: a}]}
azureDisk: {good: [{diskName: a, diskURI: "https://a"}, {diskName: a, diskURI: /subscriptions/a, kind: Managed}]}
azureDisk.kind: {good: [Shared, Managed]}
cachingMode: {good: [ReadOnly]}
fc: {good: [{wwids: [a]}, {targetWWNs: [a], lun: 0}], slips: [{targetWWNs: [a]}]}
flexVolume.options: {good: [{a: a}], slips: [{kubernetes.io/a: a}, {a.K8s.io: a}]}
flocker: {good: [{datasetName: a}, {datasetUUID: a}]}
iqn initiatorName:
  good: ["iqn.2001-04.com.example:a", eui.0123456789abcdef, naa.0123456789abcdef0123456789abcdef]
  slips: [iqn.2001-04.com.example, eui.01]
quobyte.registry: {good: ["a:1", "a:1,[::1]:2"], slips: [a, "a:1,", "::1:2"]}
scaleIO: {good: [{gateway: a, system: a, volumeName: a, secretRef: {name: a}}]}
storageos: {good: [{volumeName: a}]}

# Claim templates
ephemeral: {good: [{volumeClaimTemplate: &claim {spec: &spec {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}}]}
volumeClaimTemplate: {good: [*claim]}
volumeClaimTemplate.spec: {good: [*spec]}
volumeClaimTemplate.spec.resources: {good: [{requests: {storage: 1Gi}}]}
volumeClaimTemplate.spec.resources.requests: {good: [{storage: 1Gi}], slips: [{size: 1Gi}]}
accessModes: {good: [[ReadWriteOnce], [ReadWriteOncePod]], slips: [[ReadWriteOncePod, ReadWriteOnce]]}
accessModes.#: {good: [ReadWriteOnce, ReadOnlyMany], slips: [RWO]}
volumeMode: {good: [Filesystem, Block], slips: [filesystem]}
dataSource dataSourceRef:
  good: [{kind: PersistentVolumeClaim, name: a}, {apiGroup: snapshot.storage.k8s.io, kind: VolumeSnapshot, name: a}]
  slips: [{kind: VolumeSnapshot, name: a}]
labels matchLabels annotations: {good: [{a: a}, {example.com/a: ""}], slips: [{"a b": a}, {a/b/c: a}, {Example.com/a: a}]}
matchExpressions.#: {good: [{key: a, operator: In, values: [a]}, {key: a, operator: Exists}]}
operator: {good: [In, Exists], slips: [Equals]}

# The rest of a pod
os.name: {good: [linux, linux, windows]}
nodeSelector: {good: [{kubernetes.io/os: linux}, {kubernetes.io/os: windows}]}
serviceAccountName serviceAccount: {good: [default]}
runtimeClassName: {good: [a, heavy]}
dnsPolicy: {good: [ClusterFirst, Default]}
preemptionPolicy: {good: [PreemptLowerPriority]}
priority: {good: [0]}
tolerations.#: {good: [{key: a, operator: Exists, effect: NoExecute}]}
tolerations.#.operator: {good: [Exists, Equal]}
effect: {good: [NoExecute]}
whenUnsatisfiable: {good: [DoNotSchedule]}
nodeAffinityPolicy nodeTaintsPolicy: {good: [Honor]}
matchFields.#: {good: [{key: metadata.name, operator: In, values: [a]}]}
podAffinityTerm requiredDuringSchedulingIgnoredDuringExecution.#: {good: [{topologyKey: a, labelSelector: {}}]}

# The rest of an Instrumentation
endpoint: {good: ["http://gateway:4318", "https://gateway:4318"]}
tls: {good: [{secretName: a, ca_file: a}, {configMapName: a, ca_file: a}]}
configPath: {good: [/usr/local/apache2/conf, /data]}
configFile: {good: [/etc/nginx/nginx.conf, /data/nginx.conf]}
