//! Slips that fit a CRD's schema, and that Kubernetes refuses in a pod.

/// The fields of a resource's spec, and the path within the spec that the refusal must name.
pub struct Slip {
    pub spec: &'static str,
    pub field: &'static str,
}

const fn slip(field: &'static str, spec: &'static str) -> Slip {
    Slip { spec, field }
}

/// Each reaches a pod that asks for Java.
#[rustfmt::skip]
pub const IN_INSTRUMENTATIONS: &[Slip] = &[
    slip("java.resources.limits.mem", "java: {resources: {limits: {mem: 1Gi}}}"),
    slip("java.resources.requests[\"example.com/gpu\"]", "java: {resources: {requests: {example.com/gpu: 1}}}"),
    slip("java.resources.requests.cpu", "java: {resources: {requests: {cpu: 2}, limits: {cpu: 1}}}"),
    slip("java.image", "java: {image: 'agent:1 '}"),
    slip("java.extensions[0].image", "java: {extensions: [{image: '', dir: /a}]}"),
    slip("java.volumeLimitSize", "java: {volumeLimitSize: -1Gi}"),
    slip("java.volumeClaimTemplate.spec.accessModes[0]", "java: {volumeClaimTemplate: {spec: {accessModes: [RWO], resources: {requests: {storage: 1Gi}}}}}"),
    slip("java.volumeClaimTemplate.spec.volumeMode", "java: {volumeClaimTemplate: {spec: {accessModes: [ReadWriteOnce], volumeMode: Block, resources: {requests: {storage: 1Gi}}}}}"),
    slip("java.env[0].name", "java: {env: [{name: A=1}]}"),
    slip("imagePullPolicy", "imagePullPolicy: Sometimes"),
    slip("exporter.tls.secretName", "exporter: {tls: {secretName: My_Secret}}"),
    slip("initContainerSecurityContext.seccompProfile.type", "initContainerSecurityContext: {seccompProfile: {type: runtime/default}}"),
    slip("initContainerSecurityContext.runAsUser", "initContainerSecurityContext: {runAsUser: -1}"),
    slip("initContainerSecurityContext.procMount", "initContainerSecurityContext: {procMount: unmasked}"),
    slip("env[0].value", "env: [{name: A, value: a, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]"),
    slip("env[0].valueFrom.resourceFieldRef.divisor", "env: [{name: A, valueFrom: {resourceFieldRef: {resource: limits.cpu, divisor: 1Mi}}}]"),
    slip("env[0].valueFrom.secretKeyRef.key", "env: [{name: A, valueFrom: {secretKeyRef: {name: a, key: a/b}}}]"),
    slip("env[0].valueFrom.fieldRef.apiVersion", "env: [{name: A, valueFrom: {fieldRef: {apiVersion: apps/v1, fieldPath: metadata.name}}}]"),
    slip("env[0].valueFrom.fieldRef.fieldPath", "env: [{name: A, valueFrom: {fieldRef: {fieldPath: \"metadata.labels['a b']\"}}}]"),
    slip("env[0].valueFrom.fileKeyRef", "env: [{name: A, valueFrom: {fileKeyRef: {volumeName: data, path: a.env, key: A}}}]"),
];

/// The config of the sidecars that have these slips. It gives them probes.
pub const SIDECAR_CONFIG: &str = "config: {receivers: {otlp: {protocols: {grpc: {}}}}, exporters: {debug: {}},
    extensions: {health_check: {}},
    service: {extensions: [health_check], pipelines: {traces: {receivers: [otlp], exporters: [debug]}}}}";

#[rustfmt::skip]
pub const IN_SIDECARS: &[Slip] = &[
    slip("image", "image: ' collector'"),
    slip("imagePullPolicy", "imagePullPolicy: always"),
    slip("env[0].valueFrom", "env: [{name: A, valueFrom: {}}]"),
    slip("envFrom[0]", "envFrom: [{prefix: A}]"),
    slip("ports[0].protocol", "ports: [{name: web, port: 80, protocol: HTTP}]"),
    slip("ports[1].hostPort", "ports: [{name: a, port: 80, hostPort: 80}, {name: b, port: 81, hostPort: 80}]"),
    slip("resources.limits.gpu", "resources: {limits: {gpu: 1}}"),
    slip("securityContext.allowPrivilegeEscalation", "securityContext: {privileged: true, allowPrivilegeEscalation: false}"),
    slip("livenessProbe.successThreshold", "livenessProbe: {successThreshold: 2}"),
    slip("lifecycle.preStop.exec.command", "lifecycle: {preStop: {exec: {}}}"),
    slip("volumes[0].secret.defaultMode", "volumes: [{name: v, secret: {secretName: a, defaultMode: 644}}]"),
    slip("volumeMounts[0].subPath", "volumes: [{name: v, emptyDir: {}}], volumeMounts: [{name: v, mountPath: /v, subPath: ../x}]"),
    slip("configmaps[0].name", "configmaps: [{name: My_Map, mountpath: /a}]"),
    slip("initContainers[0].readinessProbe", "initContainers: [{name: a, image: a, readinessProbe: {tcpSocket: {port: 80}}}]"),
];
