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

{{- $profile := .Values.agent.profile }}
{{- if $profile.enabled }}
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
{{- range uniq .Values.watchNamespaces | default (list "") }}
{{- include "binnacle.role" (merge (dict "name" $name "namespace" . "rules" $readPods) $role) }}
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
      hostPID: {{ $profile.enabled }}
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
      volumes:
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
    - {port: profile-metrics, interval: {{ .Values.metrics.serviceMonitor.interval }}}
{{- end }}
{{- end }}
