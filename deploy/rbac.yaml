# What `binnacle operator` needs. It never reads Secrets.
apiVersion: v1
kind: Namespace
metadata:
  name: binnacle-system
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: binnacle
  namespace: binnacle-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: binnacle
rules:
  # What injection reads.
  - apiGroups: [""]
    resources: [namespaces, configmaps, limitranges, resourcequotas, persistentvolumeclaims]
    verbs: [get, list, watch]
  - apiGroups: [apps]
    resources: [replicasets]
    verbs: [get, list, watch]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [get, list, watch]
  - apiGroups: [opentelemetry.io]
    resources: [instrumentations, opentelemetrycollectors]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
  # To check who asks for /metrics.
  - apiGroups: [authentication.k8s.io]
    resources: [tokenreviews]
    verbs: [create]
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: binnacle
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: binnacle}
subjects:
  - {kind: ServiceAccount, name: binnacle, namespace: binnacle-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: binnacle
  namespace: binnacle-system
rules:
  # To publish its settings.
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [binnacle-settings]
    verbs: [create, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: binnacle
  namespace: binnacle-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: binnacle}
subjects:
  - {kind: ServiceAccount, name: binnacle, namespace: binnacle-system}
