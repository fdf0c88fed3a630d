{{- /* Teams reach the agents through the API server and the operator; see docs/teams.md. */}}
{{- define "binnacle.relayClusterRules" }}
- apiGroups: [apiregistration.k8s.io]
  resources: [apiservices]
  resourceNames: [v1alpha1.agents.binnacle.dev]
  verbs: [get, list, watch, delete{{ if eq .Values.certificate.source "operator" }}, patch{{ end }}]
# This one is in kube-system, and says how to recognize the API server. A Role there would need rights in that namespace to install.
- {apiGroups: [""], resources: [configmaps], resourceNames: [extension-apiserver-authentication], verbs: [get]}
{{- end }}

{{- define "binnacle.relayAgentRules" }}
- {apiGroups: [""], resources: [pods], verbs: [list]}
- {apiGroups: [""], resources: [pods/portforward], verbs: [get, create]}
{{- end }}

{{- if include "binnacle.hasRelay" . }}
{{- $name := printf "%s-relay" (include "binnacle.name" .) }}
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata:
  name: v1alpha1.agents.binnacle.dev
  labels: {{- include "binnacle.labels" . | nindent 4 }}
  {{- if eq .Values.certificate.source "cert-manager" }}
  annotations:
    cert-manager.io/inject-ca-from: {{ .Release.Namespace }}/binnacle-webhook
  {{- end }}
spec:
  group: agents.binnacle.dev
  version: v1alpha1
  groupPriorityMinimum: 100
  versionPriority: 100
  service: {namespace: {{ quote .Release.Namespace }}, name: binnacle-webhook, port: 443}
  {{- if eq .Values.certificate.source "secret" }}
  caBundle: {{ .Values.certificate.caBundle | b64enc }}
  {{- end }}
{{- include "binnacle.role" (dict "root" . "name" $name "rules" (include "binnacle.relayClusterRules" .)) }}
{{- include "binnacle.role" (dict "root" . "name" $name "namespace" (include "binnacle.agentNamespace" .) "rules" (include "binnacle.relayAgentRules" .)) }}
{{- end }}
