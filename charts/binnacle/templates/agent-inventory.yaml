{{- define "binnacle.inventoryRules" }}
- {apiGroups: [""], resources: [pods], verbs: [list, watch]}
- {apiGroups: [binnacle.dev], resources: [nodereports], verbs: [list, watch, create, patch, delete]}
{{- end }}

{{- if include "binnacle.hasInventory" . }}
{{- if semverCompare "<1.30-0" .Capabilities.KubeVersion.Version }}
{{- fail "agent.inventory needs Kubernetes 1.30, from which an agent can be confined to its own node's reports" }}
{{- end }}
{{- $namespace := include "binnacle.agentNamespace" . }}
{{- $name := printf "%s-agent-inventory" (include "binnacle.name" .) }}
# RBAC cannot confine an agent to its node. A report has its node's name, and the API server writes that name into the
# agent's token.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}
  labels: {{- include "binnacle.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [binnacle.dev], apiVersions: ["*"], resources: [nodereports], operations: [CREATE, UPDATE, DELETE]}
  matchConditions:
    - name: from-an-agent
      expression: request.userInfo.username == 'system:serviceaccount:{{ $namespace }}:binnacle-agent'
  variables:
    - name: report
      expression: "object == null ? oldObject : object"
  validations:
    - expression: variables.report.metadata.name in request.userInfo.?extra['authentication.kubernetes.io/node-name'].orValue([])
      message: an agent may write only the reports of its own node
    # A finalizer would keep the report's namespace from being deleted.
    - expression: object == null || !has(object.metadata.finalizers)
      message: an agent's report may have no finalizer
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $name }}
  labels: {{- include "binnacle.labels" . | nindent 4 }}
spec:
  policyName: {{ $name }}
  validationActions: [Deny]
{{- $ofAgent := dict "root" . "account" "binnacle-agent" "accountNamespace" $namespace }}
{{- range uniq .Values.watchNamespaces | default (list "") }}
{{- include "binnacle.role" (merge (dict "name" $name "namespace" . "rules" (include "binnacle.inventoryRules" $)) $ofAgent) }}
{{- end }}
{{- /* A report belongs to its Node, and so is deleted with it. */}}
{{- $getNodes := "- {apiGroups: [''], resources: [nodes], verbs: [get]}" }}
{{- include "binnacle.role" (merge (dict "name" (printf "%s-node" $name) "rules" $getNodes) $ofAgent) }}
{{- /* The leader drops the reports of a node whose agent is gone. */}}
{{- $watchAgents := "- {apiGroups: [''], resources: [pods], verbs: [list, watch]}" }}
{{- include "binnacle.role" (dict "root" . "name" (printf "%s-agents" (include "binnacle.name" .)) "namespace" $namespace "rules" $watchAgents) }}
{{- end }}
