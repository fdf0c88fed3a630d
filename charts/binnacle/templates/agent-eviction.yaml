{{- if and .Values.agent.qos.enabled .Values.agent.qos.evict }}
{{- $name := printf "%s-agent-eviction" (include "binnacle.name" .) }}
{{- $isAgent := printf "request.userInfo.username == 'system:serviceaccount:%s:binnacle-agent'" (include "binnacle.agentNamespace" .) }}
# RBAC cannot confine an agent to its node. An Eviction does not name the pod's node either, so the namespace's pods are
# this policy's parameters, and the node is the one that the API server wrote into the agent's token.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}
  labels: {{- include "binnacle.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  paramKind: {apiVersion: v1, kind: Pod}
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods/eviction], operations: [CREATE]}
    # The API server tests matchConditions once for each parameter, but this before it lists them. So the label, which
    # agents put on their Evictions, spares everyone else the cost of a large namespace.
    objectSelector:
      matchLabels: {binnacle.dev/guard: "true"}
  matchConditions:
    - name: from-an-agent
      expression: {{ $isAgent }}
  variables:
    - {name: isOtherPod, expression: params.metadata.name != request.name}
  validations:
    - expression: >-
        variables.isOtherPod ||
        params.spec.?nodeName.orValue('') in request.userInfo.?extra['authentication.kubernetes.io/node-name'].orValue([])
      message: an agent may evict only pods on its own node
    - expression: >-
        variables.isOtherPod || params.status.?qosClass.orValue('') == 'BestEffort' ||
        params.metadata.?labels['koordinator.sh/qosClass'].orValue('') == 'BE'
      message: an agent may evict only best-effort pods
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $name }}
  labels: {{- include "binnacle.labels" . | nindent 4 }}
spec:
  policyName: {{ $name }}
  validationActions: [Deny]
  paramRef:
    selector: {}
    parameterNotFoundAction: Deny
---
# Without this, an agent could escape the policy above by leaving the label out.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}-label
  labels: {{- include "binnacle.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods/eviction], operations: [CREATE]}
  matchConditions:
    - name: from-an-agent
      expression: {{ $isAgent }}
  validations:
    - expression: object.?metadata.?labels['binnacle.dev/guard'].orValue('') == 'true'
      message: an agent's Eviction must have the label binnacle.dev/guard=true
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $name }}-label
  labels: {{- include "binnacle.labels" . | nindent 4 }}
spec:
  policyName: {{ $name }}-label
  validationActions: [Deny]
{{- end }}
