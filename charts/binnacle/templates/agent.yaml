{{- define "binnacle.agentSelector" -}}
app.kubernetes.io/name: binnacle
app.kubernetes.io/component: agent
{{- end }}

{{/* Takes the root, the part's values, its metrics port, and its capabilities. It runs as root, since only root keeps those. */}}
{{- define "binnacle.agentContainer" -}}
{{ include "binnacle.image" (list .root .root.Values.agent.image) }}
resources: {{ toJson .part.resources }}
terminationMessagePolicy: FallbackToLogsOnError
ports:
  - {name: {{ .name }}-metrics, containerPort: {{ .port }}}
readinessProbe:
  httpGet: {path: /healthz, port: {{ .port }}}
  periodSeconds: 5
securityContext:
  runAsUser: 0
  allowPrivilegeEscalation: {{ has "SYS_ADMIN" .capabilities }}
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL], add: {{ toJson .capabilities }}}
  # The runtime's profile forbids reading other containers' processes.
  appArmorProfile: {type: Unconfined}
{{- end }}

{{- define "binnacle.qosRules" }}
- {apiGroups: [""], resources: [pods, nodes], verbs: [list, watch]}
- {apiGroups: [binnacle.dev], resources: [nodepolicies], verbs: [list, watch]}
{{- if .evict }}
- {apiGroups: [""], resources: [pods/eviction], verbs: [create]}
{{- end }}
{{- end }}

{{- $profile := .Values.agent.profile }}
{{- $qos := .Values.agent.qos }}
{{- if or $profile.enabled $qos.enabled }}
{{- $namespace := .Values.agent.namespace | default .Release.Namespace }}
{{- $name := printf "%s-agent" (include "binnacle.name" .) }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: binnacle-agent
  namespace: {{ quote $namespace }}
  labels: {{- include "binnacle.labels" . | nindent 4 }}
{{- $role := dict "root" . "account" "binnacle-agent" "accountNamespace" $namespace }}
{{- $readPods := "- {apiGroups: [''], resources: [pods], verbs: [list, watch]}" }}
{{- if $qos.enabled }}
{{- /* A node's limits concern all of its pods, whatever the scope. */}}
{{- include "binnacle.role" (merge (dict "name" $name "rules" (include "binnacle.qosRules" $qos)) $role) }}
{{- with $qos.koordinatorConfig }}
{{- $rule := printf "- {apiGroups: [''], resources: [configmaps], resourceNames: [%s], verbs: [list, watch]}" (base .) }}
{{- include "binnacle.role" (merge (dict "name" $name "namespace" (dir .) "rules" $rule) $role) }}
{{- end }}
{{- else }}
{{- range uniq .Values.watchNamespaces | default (list "") }}
{{- include "binnacle.role" (merge (dict "name" $name "namespace" . "rules" $readPods) $role) }}
{{- end }}
{{- end }}
{{- $constraints := dig "securityContextConstraints" "privileged" .Values.agent }}
{{- if and $constraints (.Capabilities.APIVersions.Has "security.openshift.io/v1") }}
{{- $rule := printf "- {apiGroups: [security.openshift.io], resources: [securitycontextconstraints], resourceNames: [%q], verbs: [use]}" $constraints }}
{{- include "binnacle.role" (merge (dict "name" "binnacle-agent-scc" "namespace" $namespace "rules" $rule) $role) }}
{{- end }}
---
# Bind this in the agents' namespace for those who may use their API. It reaches every pod that the agents know.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: binnacle-agent-user
  namespace: {{ quote $namespace }}
  labels: {{- include "binnacle.labels" . | nindent 4 }}
rules:
  - {apiGroups: [""], resources: [pods], verbs: [list]}
  - {apiGroups: [""], resources: [pods/portforward], verbs: [get, create]}
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: binnacle-agent
  namespace: {{ quote $namespace }}
  labels: {{- include "binnacle.labels" . | nindent 4 }}
spec:
  updateStrategy:
    rollingUpdate: {maxUnavailable: 10%}
  selector:
    matchLabels: {{- include "binnacle.agentSelector" . | nindent 6 }}
  template:
    metadata:
      labels: {{ merge (include "binnacle.agentSelector" . | fromYaml) (include "binnacle.labels" . | fromYaml) | toJson }}
    spec:
      serviceAccountName: binnacle-agent
      enableServiceLinks: false
      hostPID: {{ or $profile.enabled (and $qos.enabled $qos.resctrl) }}
      securityContext:
        seccompProfile: {type: RuntimeDefault}
      {{- range $field, $value := pick .Values.agent "priorityClassName" "nodeSelector" "tolerations" | merge (pick .Values "imagePullSecrets") }}
      {{- with $value }}
      {{ $field }}: {{ toJson . }}
      {{- end }}
      {{- end }}
      containers:
        {{- if $profile.enabled }}
        - name: profile
          {{- $capabilities := concat (list "BPF" "PERFMON" "SYS_PTRACE" "DAC_READ_SEARCH" "CHECKPOINT_RESTORE" "SYSLOG") $profile.extraCapabilities }}
          {{- include "binnacle.agentContainer" (dict "root" . "name" "profile" "part" $profile "port" 8080 "capabilities" $capabilities) | nindent 10 }}
            {{- /* These continue its securityContext. An upgrade with --reuse-values may lack the values, so their defaults are here too. */}}
            seccompProfile: {{ $profile.seccompProfile | default (dict "type" "Unconfined") | toJson }}
            seLinuxOptions: {{ $profile.seLinuxOptions | default (dict "type" "spc_t") | toJson }}
          args:
            - profile
            - --node-name=$(NODE_NAME)
            - --listen=127.0.0.1:7071
            - --metrics-addr=$(POD_ADDRESS):8080
            - --frequency={{ $profile.frequency }}
            {{- with .Values.watchNamespaces }}
            - --namespace={{ uniq . | join "," }}
            {{- end }}
            {{- with $profile.podSelector }}
            {{- include "binnacle.flag" (list "selector" .) | nindent 12 }}
            {{- end }}
            {{- range $attribute, $label := $profile.labelAttributes }}
            {{- include "binnacle.flag" (list "label-attribute" (printf "%s=%s" $attribute $label)) | nindent 12 }}
            {{- end }}
          env:
            - {name: NODE_NAME, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
            - {name: POD_ADDRESS, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
            {{- with $profile.otlp.endpoint }}
            - {name: OTEL_EXPORTER_OTLP_ENDPOINT, value: {{ quote . }}}
            - {name: OTEL_EXPORTER_OTLP_PROTOCOL, value: {{ $profile.otlp.protocol }}}
            {{- end }}
            {{- range $profile.env }}
            - {{ toJson . }}
            {{- end }}
          {{- if $profile.otlp.tlsSecret }}
          volumeMounts:
            - {name: tls, mountPath: /tls, readOnly: true}
          {{- end }}
        {{- end }}
        {{- if $qos.enabled }}
        - name: qos
          {{- include "binnacle.agentContainer" (dict "root" . "name" "qos" "part" $qos "port" 8081 "capabilities" list) | nindent 10 }}
          args:
            - qos
            - --node-name=$(NODE_NAME)
            - --listen=127.0.0.1:7072
            - --metrics-addr=$(POD_ADDRESS):8081
            - --state-dir=/host/state
            - --sysctl-dir=/host/proc/sys
            - --resctrl-dir=/host/sys/fs/resctrl
            {{- range $flag, $isOn := dict "dry-run" $qos.dryRun "evict" $qos.evict }}
            {{- if $isOn }}
            - --{{ $flag }}
            {{- end }}
            {{- end }}
            {{- range $flag, $value := dict "koordinator-config" $qos.koordinatorConfig "kubepods-cgroup" $qos.kubepodsCgroup }}
            {{- if $value }}
            {{- include "binnacle.flag" (list $flag $value) | nindent 12 }}
            {{- end }}
            {{- end }}
          env:
            - {name: NODE_NAME, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
            - {name: POD_ADDRESS, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
          volumeMounts:
            # Below /host these keep the node's paths, so that `qos restore` on the node finds the saved files.
            - {name: cgroup, mountPath: /host/sys/fs/cgroup}
            - {name: state, mountPath: /host/state}
            - {name: dbus, mountPath: /run/dbus, readOnly: true}
            {{- if $qos.sysctls }}
            - {name: sysctl, mountPath: /host/proc/sys/vm}
            {{- end }}
            {{- if $qos.resctrl }}
            - {name: resctrl, mountPath: /host/sys/fs/resctrl}
            {{- end }}
        {{- end }}
      volumes:
        {{- if $qos.enabled }}
        - {name: cgroup, hostPath: {path: /sys/fs/cgroup, type: Directory}}
        - {name: state, hostPath: {path: {{ quote $qos.stateDir }}, type: DirectoryOrCreate}}
        - {name: dbus, hostPath: {path: /run/dbus, type: DirectoryOrCreate}}
        {{- if $qos.sysctls }}
        - {name: sysctl, hostPath: {path: /proc/sys/vm, type: Directory}}
        {{- end }}
        {{- if $qos.resctrl }}
        - {name: resctrl, hostPath: {path: /sys/fs/resctrl, type: Directory}}
        {{- end }}
        {{- end }}
        {{- if and $profile.enabled $profile.otlp.tlsSecret }}
        - {name: tls, secret: {secretName: {{ quote $profile.otlp.tlsSecret }}}}
        {{- end }}
{{- if .Values.metrics.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: binnacle-agent
  namespace: {{ quote $namespace }}
  labels: {{ merge dict .Values.metrics.serviceMonitor.labels (include "binnacle.labels" . | fromYaml) | toJson }}
spec:
  selector:
    matchLabels: {{- include "binnacle.agentSelector" . | nindent 6 }}
  podMetricsEndpoints:
    {{- range list "profile" "qos" }}
    - {port: {{ . }}-metrics, interval: {{ $.Values.metrics.serviceMonitor.interval }}}
    {{- end }}
{{- end }}
{{- end }}
