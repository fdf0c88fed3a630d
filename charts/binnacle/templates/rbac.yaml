{{- /* Takes root, name, rules, and a namespace unless it is cluster-wide. The account is the operator's unless given. */}}
{{- define "binnacle.role" }}
{{- $kind := empty .namespace | ternary "ClusterRole" "Role" }}
{{- range list "" "Binding" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}{{ . }}
metadata:
  name: {{ $.name }}
  {{- with $.namespace }}
  namespace: {{ quote . }}
  {{- end }}
  labels: {{- include "binnacle.labels" $.root | nindent 4 }}
{{- if . }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ $.name }}}
subjects:
  - {kind: ServiceAccount, name: {{ $.account | default "binnacle" }}, namespace: {{ $.accountNamespace | default $.root.Release.Namespace | quote }}}
{{- else }}
rules: {{- $.rules | fromYamlArray | toYaml | nindent 2 }}
{{- end }}
{{- end }}
{{- end }}

{{- define "binnacle.scopeRules" }}
{{ .Files.Get "files/namespaced-rules.yaml" }}
{{- if include "binnacle.isOnByDefault" .Values.rollback }}
# To replace pods that fail with an injection.
- {apiGroups: [""], resources: [pods], verbs: [delete]}
{{- end }}
{{- end }}

{{- define "binnacle.clusterRules" }}
- {apiGroups: [""], resources: [namespaces, nodes], verbs: [get, list, watch]}
{{- if include "binnacle.annotates" . }}
- {apiGroups: [""], resources: [namespaces], verbs: [patch]{{ with .Values.watchNamespaces }}, resourceNames: {{ toJson . }}{{ end }}}
{{- end }}
- {apiGroups: [binnacle.dev], resources: [instrumentationpolicies], verbs: [get, list, watch]}
- {apiGroups: [binnacle.dev], resources: [instrumentationpolicies/status], verbs: [patch]}
- {apiGroups: [binnacle.dev], resources: [instrumentationholds], verbs: [get, list, watch, create, patch, delete]}
# To check who would gain rights through a collector.
- {apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create]}
# The CA bundles and conversion, and their removal before an uninstall.
- apiGroups: [admissionregistration.k8s.io]
  resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
  resourceNames: [{{ include "binnacle.name" . }}]
  verbs: [get, list, watch, delete{{ if eq .Values.certificate.source "operator" }}, patch{{ end }}]
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  resourceNames: [opentelemetrycollectors.opentelemetry.io]
  verbs: [get, list, watch{{ if or .Values.crds.install .Values.crds.convert }}, patch{{ end }}]
{{- if not .Values.watchNamespaces }}
{{- include "binnacle.scopeRules" . }}
{{- end }}
{{- end }}

{{- define "binnacle.ownRules" }}
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
- {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [9f7554c3.opentelemetry.io], verbs: [get, update]}
- {apiGroups: [""], resources: [configmaps], resourceNames: [binnacle-settings], verbs: [get, create, patch, delete]}
- {apiGroups: [opentelemetry.io], resources: [instrumentations, opentelemetrycollectors], verbs: [get, list, watch]}
{{- if eq .Values.certificate.source "operator" }}
# The API server asks for `delete` of whoever sets an object's owner.
- {apiGroups: [""], resources: [secrets], resourceNames: [{{ include "binnacle.secretName" . }}], verbs: [get, list, watch, create, patch, delete]}
- {apiGroups: [""], resources: [services], resourceNames: [binnacle-webhook], verbs: [get]}
{{- end }}
{{- end }}

{{- $name := include "binnacle.name" . -}}
apiVersion: v1
kind: ServiceAccount
metadata: {{- include "binnacle.metadata" (list . "binnacle") | nindent 2 }}
{{- include "binnacle.role" (dict "root" . "name" $name "rules" (include "binnacle.clusterRules" .)) }}
{{- include "binnacle.role" (dict "root" . "name" $name "namespace" .Release.Namespace "rules" (include "binnacle.ownRules" .)) }}
{{- range uniq .Values.watchNamespaces }}
{{- include "binnacle.role" (dict "root" $ "name" (printf "%s-scope" $name) "namespace" . "rules" (include "binnacle.scopeRules" $)) }}
{{- end }}
{{- /* The API server's port, for a target allocator's NetworkPolicy. */}}
{{- $endpoints := "- {apiGroups: [discovery.k8s.io], resources: [endpointslices], resourceNames: [kubernetes], verbs: [get]}" }}
{{- include "binnacle.role" (dict "root" . "name" (printf "%s-api-server" $name) "namespace" "default" "rules" $endpoints) }}
{{- if .Values.rbac.collectorRoles }}
{{- $rules := concat (.Files.Get "files/collector-rules.yaml" | fromYamlArray) .Values.rbac.extraCollectorRules }}
{{- include "binnacle.role" (dict "root" . "name" (printf "%s-collector-roles" $name) "rules" (toYaml $rules)) }}
{{- end }}
