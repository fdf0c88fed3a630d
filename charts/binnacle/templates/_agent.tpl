{{/* The parts of the agents' DaemonSet. */}}

{{- define "binnacle.agentNamespace" -}}
{{ .Values.agent.namespace | default .Release.Namespace }}
{{- end }}

{{/* The inventory's values are absent after `helm upgrade --reuse-values` from a chart without it. */}}
{{- define "binnacle.hasInventory" -}}
{{ if dig "inventory" "enabled" false .Values.agent }}true{{ end }}
{{- end }}

{{- define "binnacle.hasAgent" -}}
{{ if or .Values.agent.profile.enabled .Values.agent.qos.enabled (include "binnacle.hasInventory" .) }}true{{ end }}
{{- end }}

{{/* These values too are absent after `helm upgrade --reuse-values` from a chart without them. */}}
{{- define "binnacle.hasRelay" -}}
{{ if and (or .Values.agent.profile.enabled .Values.agent.qos.enabled) (dig "relay" "enabled" true .Values.agent) }}true{{ end }}
{{- end }}

{{- define "binnacle.hasHistory" -}}
{{ if and .Values.agent.profile.enabled (dig "history" "enabled" false .Values.agent.profile) }}true{{ end }}
{{- end }}

{{- define "binnacle.agentSelector" -}}
app.kubernetes.io/name: binnacle
app.kubernetes.io/component: agent
{{- end }}

{{/* Takes the root, the part's values, its metrics port with a name, and its capabilities. It runs as root, since only root keeps those. */}}
{{- define "binnacle.agentContainer" -}}
{{ include "binnacle.image" (list .root .root.Values.agent.image) }}
resources: {{ toJson .part.resources }}
terminationMessagePolicy: FallbackToLogsOnError
ports:
  - {name: {{ .portName }}, containerPort: {{ .port }}}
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

{{- define "binnacle.inventoryContainer" -}}
{{- /* An upgrade with --reuse-values may lack the values, so their defaults are here too. */}}
{{- $resources := dict "requests" (dict "cpu" "5m" "memory" "32Mi") "limits" (dict "memory" "128Mi") }}
{{- $inventory := merge dict .Values.agent.inventory }}
{{- $_ := set $inventory "resources" ($inventory.resources | default $resources) -}}
- name: inventory
  {{- $capabilities := list "SYS_PTRACE" "DAC_READ_SEARCH" }}
  {{- include "binnacle.agentContainer" (dict "root" . "portName" "inventory" "part" $inventory "port" 8082 "capabilities" $capabilities) | nindent 2 }}
    {{- /* This continues its securityContext. */}}
    seLinuxOptions: {{ $inventory.seLinuxOptions | default (dict "type" "spc_t") | toJson }}
  args:
    - inventory
    - --node-name=$(NODE_NAME)
    - --metrics-addr=$(POD_ADDRESS):8082
    {{- with .Values.watchNamespaces }}
    - --namespace={{ uniq . | join "," }}
    {{- end }}
  env:
    - {name: NODE_NAME, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
    - {name: POD_ADDRESS, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
{{- end }}

{{- define "binnacle.profileContainer" -}}
{{- $profile := .Values.agent.profile -}}
- name: profile
  {{- $capabilities := concat (list "BPF" "PERFMON" "SYS_PTRACE" "DAC_READ_SEARCH" "CHECKPOINT_RESTORE" "SYSLOG") $profile.extraCapabilities }}
  {{- include "binnacle.agentContainer" (dict "root" . "portName" "profile-metrics" "part" $profile "port" 8080 "capabilities" $capabilities) | nindent 2 }}
    {{- /* These continue its securityContext. An upgrade with --reuse-values may lack the values, so their defaults are here too. */}}
    seccompProfile: {{ $profile.seccompProfile | default (dict "type" "Unconfined") | toJson }}
    seLinuxOptions: {{ $profile.seLinuxOptions | default (dict "type" "spc_t") | toJson }}
  args:
    - profile
    - --node-name=$(NODE_NAME)
    - --listen=127.0.0.1:7071
    - --metrics-addr=$(POD_ADDRESS):8080
    - --frequency={{ $profile.frequency }}
    {{- if include "binnacle.hasHistory" . }}
    - --history-dir=/host/history
    - --history-max-size={{ $profile.history.maxSize | default "512Mi" }}
    - --history-max-age={{ $profile.history.maxAge | default "48h" }}
    - --event={{ dig "offCpu" true $profile.history | ternary "wall" "cpu" }}
    {{- with .Values.agent.qos.kubepodsCgroup }}
    {{- include "binnacle.flag" (list "kubepods-cgroup" .) | nindent 4 }}
    {{- end }}
    {{- end }}
    {{- with .Values.watchNamespaces }}
    - --namespace={{ uniq . | join "," }}
    {{- end }}
    {{- with $profile.podSelector }}
    {{- include "binnacle.flag" (list "selector" .) | nindent 4 }}
    {{- end }}
    {{- range $attribute, $label := $profile.labelAttributes }}
    {{- include "binnacle.flag" (list "label-attribute" (printf "%s=%s" $attribute $label)) | nindent 4 }}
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
  volumeMounts:
    {{- if $profile.otlp.tlsSecret }}
    - {name: tls, mountPath: /tls, readOnly: true}
    {{- end }}
    {{- if include "binnacle.hasHistory" . }}
    - {name: history, mountPath: /host/history}
    # To tell the pods' cgroups apart, for their waits.
    - {name: cgroup, mountPath: /host/sys/fs/cgroup, readOnly: true}
    {{- end }}
{{- end }}

{{- define "binnacle.qosContainer" -}}
{{- $qos := .Values.agent.qos -}}
{{- /* An upgrade with --reuse-values may lack this value. */}}
{{- $usesBpf := dig "bpf" true $qos -}}
- name: qos
  {{- $capabilities := $usesBpf | ternary (list "BPF" "PERFMON") list }}
  {{- include "binnacle.agentContainer" (dict "root" . "portName" "qos-metrics" "part" $qos "port" 8081 "capabilities" $capabilities) | nindent 2 }}
    {{- /* This continues its securityContext. */}}
    {{- with $qos.seccompProfile }}
    seccompProfile: {{ toJson . }}
    {{- end }}
  args:
    - qos
    - --node-name=$(NODE_NAME)
    - --listen=127.0.0.1:7072
    - --metrics-addr=$(POD_ADDRESS):8081
    - --state-dir=/host/state
    - --sysctl-dir=/host/proc/sys
    - --resctrl-dir=/host/sys/fs/resctrl
    {{- range $flag, $isOn := dict "dry-run" $qos.dryRun "evict" $qos.evict "no-bpf" (not $usesBpf) }}
    {{- if $isOn }}
    - --{{ $flag }}
    {{- end }}
    {{- end }}
    {{- range $flag, $value := dict "koordinator-config" $qos.koordinatorConfig "kubepods-cgroup" $qos.kubepodsCgroup }}
    {{- if $value }}
    {{- include "binnacle.flag" (list $flag $value) | nindent 4 }}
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
