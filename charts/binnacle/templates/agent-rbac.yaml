{{- define "binnacle.qosRules" }}
- {apiGroups: [""], resources: [pods, nodes], verbs: [list, watch]}
- {apiGroups: [binnacle.dev], resources: [nodepolicies], verbs: [list, watch]}
{{- if .evict }}
- {apiGroups: [""], resources: [pods/eviction], verbs: [create]}
{{- end }}
{{- end }}

{{- $qos := .Values.agent.qos }}
{{- if include "binnacle.hasAgent" . }}
{{- $namespace := include "binnacle.agentNamespace" . }}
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
{{- else if .Values.agent.profile.enabled }}
{{- range uniq .Values.watchNamespaces | default (list "") }}
{{- include "binnacle.role" (merge (dict "name" $name "namespace" . "rules" $readPods) $role) }}
{{- end }}
{{- end }}
{{- $constraints := dig "securityContextConstraints" "privileged" .Values.agent }}
{{- if and $constraints (.Capabilities.APIVersions.Has "security.openshift.io/v1") }}
{{- $rule := printf "- {apiGroups: [security.openshift.io], resources: [securitycontextconstraints], resourceNames: [%q], verbs: [use]}" $constraints }}
{{- include "binnacle.role" (merge (dict "name" "binnacle-agent-scc" "namespace" $namespace "rules" $rule) $role) }}
{{- end }}
{{- end }}
