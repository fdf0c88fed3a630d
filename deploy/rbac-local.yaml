# What `binnacle operator --local` needs besides rbac.yaml, to install and register itself.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: binnacle-local
rules:
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [get, create, patch]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    resourceNames: [binnacle-local]
    verbs: [get, create, patch, delete]
  # A dry run that shows when the API server has taken up the registration.
  - apiGroups: [opentelemetry.io]
    resources: [opentelemetrycollectors]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: binnacle-local
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: binnacle-local}
subjects:
  - {kind: ServiceAccount, name: binnacle, namespace: binnacle-system}
