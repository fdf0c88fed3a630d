//! Each row is a part of a pod, and the paths of the fields at fault in it.

use super::field::{Field, findings};
use super::{claim, container, env, resources, security_context, volumes};
use crate::KubeVersion;
use crate::pod::tests::yaml;

fn faults(rules: fn(Field<'_>), minor: u32, text: &str) -> String {
    let found = findings(&yaml(text), KubeVersion { major: 1, minor }, rules);
    found.iter().map(|finding| finding.path.join(".")).collect::<Vec<_>>().join(" ")
}

/// Checks each row with the `common` fields before its own.
#[track_caller]
fn assert_faults(rules: fn(Field<'_>), common: &str, rows: &[(&str, &str)]) {
    for (fields, paths) in rows {
        assert_eq!(faults(rules, 34, &format!("{common}{fields}")), *paths, "{fields}");
    }
}

#[test]
fn variables() {
    let divided =
        |resource, divisor| format!("valueFrom: {{resourceFieldRef: {{resource: {resource}, divisor: '{divisor}'}}}}");
    let rows = [
        ("value: b", ""),
        ("valueFrom: {}", "valueFrom"),
        ("value: b, valueFrom: {fieldRef: {fieldPath: metadata.name}}", "value"),
        ("valueFrom: {fieldRef: {fieldPath: \"metadata.labels['app']\"}}", ""),
        ("valueFrom: {fieldRef: {fieldPath: metadata.labels}}", "valueFrom.fieldRef.fieldPath"),
        ("valueFrom: {secretKeyRef: {name: S, key: ..k}}", "valueFrom.secretKeyRef.name valueFrom.secretKeyRef.key"),
        (&divided("limits.cpu", "1m"), ""),
        (&divided("limits.cpu", "01"), "valueFrom.resourceFieldRef.divisor"),
        (&divided("limits.memory", "1024Ki"), ""),
        (&divided("limits.memory", "1024"), "valueFrom.resourceFieldRef.divisor"),
        (&divided("limits.gpu", "0"), "valueFrom.resourceFieldRef.resource"),
    ];
    assert_faults(env::variable, "name: A, ", &rows);
}

#[test]
fn some_rules_depend_on_the_release() {
    type Rules = fn(Field<'_>);
    let rows: [(Rules, &str, u32, &str); 4] = [
        (env::variable, "name: 1st", 32, "name"),
        (
            env::variable,
            "name: A, valueFrom: {fileKeyRef: {key: K, volumeName: v, path: p}}",
            35,
            "valueFrom.fileKeyRef",
        ),
        (container::settings, "lifecycle: {preStop: {sleep: {seconds: 0}}}", 33, "lifecycle.preStop.sleep.seconds"),
        (container::init_container, "name: a, image: a, restartPolicy: Always, lifecycle: {}", 29, "lifecycle"),
    ];
    for (rules, text, first_minor, path) in rows {
        assert_eq!([faults(rules, first_minor - 1, text), faults(rules, first_minor, text)], [path, ""], "{text}");
    }
}

#[test]
fn requests_and_limits() {
    let rows = [
        ("requests: {cpu: 1}, limits: {cpu: 1000m, example.com/gpu: 1}", ""),
        ("requests: {cpu: 2}, limits: {cpu: 1}", "requests.cpu"),
        ("requests: {memory: -1}", "requests.memory"),
        ("limits: {gpu: 1}", "limits.gpu"),
        ("limits: {example.com/gpu: 500m}", "limits.example.com/gpu"),
        ("requests: {example.com/gpu: 1}", "requests.example.com/gpu"),
        ("limits: {hugepages-2Mi: 3Mi}", "limits.hugepages-2Mi"),
        ("claims: [{name: a, request: x}, {name: a, request: z}]", ""),
        ("claims: [{name: a}, {name: a, request: x}]", "claims.1.name"),
    ];
    assert_faults(resources::requirements, "", &rows);
}

#[test]
fn security_contexts() {
    let rows = [
        ("runAsUser: -1", "runAsUser"),
        ("privileged: true, allowPrivilegeEscalation: false", "allowPrivilegeEscalation"),
        ("seccompProfile: {type: Localhost, localhostProfile: a/b}", ""),
        ("seccompProfile: {type: Localhost, localhostProfile: ../b}", "seccompProfile.localhostProfile"),
        ("appArmorProfile: {type: Localhost}", "appArmorProfile.localhostProfile"),
        ("appArmorProfile: {type: Unconfined, localhostProfile: a}", "appArmorProfile.localhostProfile"),
        (r"windowsOptions: {runAsUserName: 'CORP\ann'}", ""),
        (
            "windowsOptions: {runAsUserName: a@b, hostProcess: true}",
            "windowsOptions.runAsUserName windowsOptions.hostProcess",
        ),
    ];
    assert_faults(security_context::security_context, "", &rows);
}

#[test]
fn containers() {
    let rows = [
        (
            "ports: [{containerPort: 80, name: http}, {containerPort: 0, name: http}]",
            "ports.1.containerPort ports.1.name",
        ),
        ("ports: [{containerPort: 1, hostPort: 9}, {containerPort: 2, hostPort: 9, protocol: UDP}]", ""),
        ("ports: [{containerPort: 1, hostPort: 9}, {containerPort: 2, hostPort: 9}]", "ports.1.hostPort"),
        ("envFrom: [{}]", "envFrom.0"),
        ("volumeMounts: [{name: a, mountPath: /a}, {name: b, mountPath: /a}]", "volumeMounts.1.mountPath"),
        ("volumeMounts: [{name: a, mountPath: /a, subPath: x, subPathExpr: z}]", "volumeMounts.0.subPathExpr"),
        (
            "volumeMounts: [{name: a, mountPath: /a, mountPropagation: Bidirectional}]",
            "volumeMounts.0.mountPropagation",
        ),
        ("volumeMounts: [{name: a, mountPath: /a, recursiveReadOnly: Enabled}]", "volumeMounts.0.recursiveReadOnly"),
        (
            "volumeMounts: [{name: a, mountPath: /a}], volumeDevices: [{name: a, devicePath: /d}]",
            "volumeDevices.0.name",
        ),
        ("livenessProbe: {httpGet: {port: http}, successThreshold: 2}", "livenessProbe.successThreshold"),
        ("readinessProbe: {grpc: {port: 1}, successThreshold: 2}", ""),
        ("startupProbe: {exec: {}, tcpSocket: {port: 1}}", "startupProbe startupProbe.exec.command"),
        ("lifecycle: {stopSignal: SIGRTMIN+15}", ""),
        ("lifecycle: {stopSignal: SIGRTMIN+16}", "lifecycle.stopSignal"),
        ("resizePolicy: [{resourceName: gpu, restartPolicy: NotRequired}]", "resizePolicy.0.resourceName"),
    ];
    assert_faults(container::container, "name: a, image: a, ", &rows);
    let rule = "restartPolicyRules: [{action: Restart, exitCodes: {operator: In, values: [1]}}]";
    let rows = [(rule, "restartPolicyRules"), (&format!("restartPolicy: Never, {rule}"), "")];
    assert_faults(container::init_container, "name: a, image: a, ", &rows);
}

#[test]
fn volume_sources() {
    let rows = [
        ("", ""),
        ("emptyDir: {}, hostPath: {path: /a}", "hostPath"),
        ("hostPath: {path: /a/../b, type: Folder}", "hostPath.path hostPath.type"),
        (
            "secret: {secretName: s, defaultMode: 512, items: [{key: k, path: ..p}]}",
            "secret.defaultMode secret.items.0.path",
        ),
        (
            "downwardAPI: {items: [{path: p, fieldRef: {fieldPath: status.podIP}}]}",
            "downwardAPI.items.0.fieldRef.fieldPath",
        ),
        ("nfs: {server: s, path: relative}", "nfs.path"),
        ("csi: {driver: a_b}", "csi.driver"),
        ("iscsi: {targetPortal: p, iqn: 'iqn.2020-01.com.example:disk'}", ""),
        ("iscsi: {targetPortal: p, iqn: disk, chapAuthSession: true}", "iscsi.iqn iscsi.secretRef"),
        ("azureDisk: {diskName: d, diskURI: 'https://d', kind: Managed}", "azureDisk.diskURI"),
        ("fc: {targetWWNs: [a]}", "fc.lun"),
        ("flexVolume: {driver: d, options: {k8s.io/a: b}}", "flexVolume.options.k8s.io/a"),
        ("flocker: {}", "flocker"),
        ("quobyte: {registry: 'a:1,[::1]:2', volume: v}", ""),
        ("quobyte: {registry: a}", "quobyte.volume quobyte.registry"),
    ];
    assert_faults(volumes::volume, "name: v, ", &rows);
}

#[test]
fn projected_sources() {
    let file = "{secret: {name: s, items: [{key: k, path: p}]}}";
    for (sources, path) in [
        (format!("{file}, {file}").as_str(), "1.secret.items.0.path"),
        ("{serviceAccountToken: {path: t, expirationSeconds: 599}}", "0.serviceAccountToken.expirationSeconds"),
        ("{clusterTrustBundle: {path: p, name: b, labelSelector: {}}}", "0.clusterTrustBundle.labelSelector"),
        ("{podCertificate: {signerName: example.com/a, keyType: ED25519}}", "0.podCertificate"),
    ] {
        let volume = format!("name: v, projected: {{sources: [{sources}]}}");
        assert_eq!(faults(volumes::volume, 34, &volume), format!("projected.sources.{path}"));
    }
}

#[test]
fn claim_templates() {
    let valid = "accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}";
    let rows: [(&str, &str); 6] = [
        (&format!("metadata: {{labels: {{a: b}}, annotations: {{A.com/b: c}}}}, spec: {{{valid}}}"), ""),
        (&format!("metadata: {{name: a, labels: {{a: -b}}}}, spec: {{{valid}}}"), "metadata.name metadata.labels.a"),
        ("spec: {}", "spec.accessModes spec.resources.requests.storage"),
        (
            "spec: {accessModes: [ReadWriteOncePod, ReadOnlyMany], resources: {requests: {storage: 0}}}",
            "spec.accessModes spec.resources.requests.storage",
        ),
        (&format!("spec: {{{valid}, dataSource: {{kind: Snapshot, name: a}}}}"), "spec.dataSource.kind"),
        (
            &format!("spec: {{{valid}, selector: {{matchExpressions: [{{key: a, operator: In}}]}}}}"),
            "spec.selector.matchExpressions.0.values",
        ),
    ];
    assert_faults(claim::template, "", &rows);
}
