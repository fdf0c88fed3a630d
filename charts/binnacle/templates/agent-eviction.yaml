{{- if and .Values.agent.qos.enabled .Values.agent.qos.evict }}
{{- $name := printf "%s-agent-eviction" (include "binnacle.name" .) }}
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
  matchConditions:
    - name: from-an-agent
      expression: request.userInfo.username == 'system:serviceaccount:{{ .Values.agent.namespace | default .Release.Namespace }}:binnacle-agent'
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
    # This is decided before who asks is tested, so Deny could refuse someone else's eviction.
    parameterNotFoundAction: Allow
{{- end }}
