{{- if and (dig "history" "enabled" false .Values.agent.profile) (not .Values.agent.profile.enabled) }}
{{- fail "agent.profile.history.enabled needs agent.profile.enabled" }}
{{- end }}
{{- if include "binnacle.hasAgent" . }}
{{- $profile := .Values.agent.profile }}
{{- $qos := .Values.agent.qos }}
{{- $hasInventory := include "binnacle.hasInventory" . | eq "true" }}
{{- $namespace := include "binnacle.agentNamespace" . }}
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
      hostPID: {{ or $profile.enabled $hasInventory (and $qos.enabled $qos.resctrl) }}
      securityContext:
        seccompProfile: {type: RuntimeDefault}
      {{- range $field, $value := pick .Values.agent "priorityClassName" "nodeSelector" "tolerations" | merge (pick .Values "imagePullSecrets") }}
      {{- with $value }}
      {{ $field }}: {{ toJson . }}
      {{- end }}
      {{- end }}
      {{- with .Values.agent.architectures }}
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchExpressions: [{key: kubernetes.io/arch, operator: In, values: {{ toJson . }}}]
      {{- end }}
      containers:
        {{- if $profile.enabled }}
        {{- include "binnacle.profileContainer" . | nindent 8 }}
        {{- end }}
        {{- if $qos.enabled }}
        {{- include "binnacle.qosContainer" . | nindent 8 }}
        {{- end }}
        {{- if $hasInventory }}
        {{- include "binnacle.inventoryContainer" . | nindent 8 }}
        {{- end }}
      volumes:
        {{- if include "binnacle.hasHistory" . }}
        - {name: history, hostPath: {path: {{ $profile.history.dir | default "/var/lib/binnacle-history" | quote }}, type: DirectoryOrCreate}}
        {{- end }}
        {{- if or $qos.enabled (include "binnacle.hasHistory" .) }}
        - {name: cgroup, hostPath: {path: /sys/fs/cgroup, type: Directory}}
        {{- end }}
        {{- if $qos.enabled }}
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
    {{- range list "profile-metrics" "qos-metrics" "inventory" }}
    - {port: {{ . }}, interval: {{ $.Values.metrics.serviceMonitor.interval }}}
    {{- end }}
{{- end }}
{{- end }}
