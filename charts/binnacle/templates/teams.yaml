{{- /* The roles for people; see docs/teams.md. The value is absent after `helm upgrade --reuse-values`. */ -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "binnacle.name" . }}-team
  labels: {{- include "binnacle.labels" . | nindent 4 }}
    {{- if dig "aggregate" true .Values.rbac }}
    rbac.authorization.k8s.io/aggregate-to-view: "true"
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
    {{- end }}
# Instrumentations and collectors are left out. They can hold tokens, and `view` is meant to show no secret.
rules:
  - {apiGroups: [binnacle.dev], resources: [nodereports, workloadinventories], verbs: [get, list, watch]}
  # A review is a question to the operator. Its webhook refuses to let one be stored.
  - {apiGroups: [binnacle.dev], resources: [instrumentationreviews], verbs: [create]}
  # This is a question to an agent. It is answered only about namespaces in which the user may list pods.
  - {apiGroups: [agents.binnacle.dev], resources: [nodeagents, nodeagents/profile, nodeagents/qos], verbs: [create]}
---
# For a platform engineer: all that `status`, `explain` and `discover` read, with no need of a running operator.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "binnacle.name" . }}-reader
  labels: {{- include "binnacle.labels" . | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [namespaces, nodes, pods, events, replicationcontrollers, configmaps, persistentvolumeclaims, limitranges, resourcequotas]
    verbs: [get, list, watch]
  - {apiGroups: [""], resources: [pods/log], verbs: [get]}
  - {apiGroups: [apps], resources: [deployments, statefulsets, daemonsets, replicasets], verbs: [get, list, watch]}
  - {apiGroups: [batch], resources: [jobs, cronjobs], verbs: [get, list, watch]}
  - {apiGroups: [argoproj.io], resources: [rollouts, experiments, analysisruns], verbs: [get, list, watch]}
  - {apiGroups: [serving.knative.dev], resources: [services, configurations, revisions], verbs: [get, list, watch]}
  - {apiGroups: [keda.sh], resources: [scaledjobs], verbs: [get, list, watch]}
  - apiGroups: [opentelemetry.io]
    resources: [instrumentations, opentelemetrycollectors, targetallocators, opampbridges]
    verbs: [get, list, watch]
  - apiGroups: [binnacle.dev]
    resources: [instrumentationpolicies, instrumentationholds, nodepolicies, nodereports, workloadinventories]
    verbs: [get, list, watch]
  - {apiGroups: [binnacle.dev], resources: [instrumentationreviews], verbs: [create]}
  - {apiGroups: [agents.binnacle.dev], resources: [nodeagents, nodeagents/profile, nodeagents/qos], verbs: [create]}
  # To find the operator's namespace.
  - {apiGroups: [admissionregistration.k8s.io], resources: [mutatingwebhookconfigurations], verbs: [list]}
