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
    resources: [namespaces, nodes, configmaps, limitranges, resourcequotas, persistentvolumeclaims]
    verbs: [get, list, watch]
  - apiGroups: [apps]
    resources: [replicasets]
    verbs: [get, list, watch]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [get, list, watch]
  - apiGroups: [opentelemetry.io]
    resources: [instrumentations]
    verbs: [get, list, watch]
  # The inventory. CronJobs are listed to keep the findings of those that are between runs.
  - apiGroups: [binnacle.dev]
    resources: [nodereports]
    verbs: [get, list, watch, delete]
  - apiGroups: [binnacle.dev]
    resources: [workloadinventories]
    verbs: [get, list, watch, create, update, delete]
  - apiGroups: [batch]
    resources: [cronjobs]
    verbs: [list]
  # To find each pod's outermost owner, and to restart Rollouts.
  - {apiGroups: [""], resources: [replicationcontrollers], verbs: [get]}
  - {apiGroups: [batch], resources: [cronjobs], verbs: [get]}
  - {apiGroups: [keda.sh], resources: [scaledjobs], verbs: [get]}
  - {apiGroups: [serving.knative.dev], resources: [services, configurations, revisions], verbs: [get]}
  - {apiGroups: [argoproj.io], resources: [experiments, analysisruns], verbs: [get]}
  - {apiGroups: [argoproj.io], resources: [rollouts], verbs: [get, list, watch, patch]}
  # The resources that are reconciled, and the objects that they become.
  - apiGroups: [opentelemetry.io]
    resources: [opentelemetrycollectors, opampbridges]
    verbs: [get, list, watch, update, patch]
  - apiGroups: [opentelemetry.io]
    resources:
      - opentelemetrycollectors/status
      - opentelemetrycollectors/finalizers
      - targetallocators/status
      - targetallocators/finalizers
      - opampbridges/status
      - opampbridges/finalizers
    verbs: [update]
  - apiGroups: [opentelemetry.io]
    resources: [targetallocators]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: [""]
    resources: [configmaps, serviceaccounts, services]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: [apps]
    resources: [deployments, statefulsets, daemonsets]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: [autoscaling]
    resources: [horizontalpodautoscalers]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: [networking.k8s.io]
    resources: [ingresses, networkpolicies]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: [gateway.networking.k8s.io]
    resources: [httproutes]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: [route.openshift.io]
    resources: [routes, routes/custom-host]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: [monitoring.coreos.com]
    resources: [servicemonitors, podmonitors]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: [cert-manager.io]
    resources: [issuers, certificates]
    verbs: [get, list, watch, create, update, patch, delete]
  # To say why a collector's pods are not ready, and which workloads were missed. Pods are created only as dry runs.
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list, watch, create]
  - apiGroups: [binnacle.dev]
    resources: [instrumentationpolicies]
    verbs: [get, list, watch]
  - apiGroups: [binnacle.dev]
    resources: [instrumentationpolicies/status]
    verbs: [patch]
  # To withhold an injection, and to replace the pods that fail with it.
  - apiGroups: [binnacle.dev]
    resources: [instrumentationholds]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [""]
    resources: [pods]
    verbs: [delete]
  # For auto-annotation.
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [patch]
  # The API server's port, for the target allocator's NetworkPolicy.
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    resourceNames: [kubernetes]
    verbs: [get]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
  # To check who asks for /metrics, and who would gain rights through a collector.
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
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, create, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: binnacle
  namespace: binnacle-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: binnacle}
subjects:
  - {kind: ServiceAccount, name: binnacle, namespace: binnacle-system}
