# What the operator may do in each namespace of its scope.
- apiGroups: [""]
  resources: [limitranges, resourcequotas, persistentvolumeclaims]
  verbs: [get, list, watch]
- apiGroups: [apps]
  resources: [replicasets]
  verbs: [get, list, watch]
- apiGroups: [batch]
  resources: [jobs]
  verbs: [get, list, watch]
# To find each pod's outermost owner, and to restart Rollouts.
- {apiGroups: [""], resources: [replicationcontrollers], verbs: [get]}
- {apiGroups: [batch], resources: [cronjobs], verbs: [get]}
- {apiGroups: [keda.sh], resources: [scaledjobs], verbs: [get]}
- {apiGroups: [serving.knative.dev], resources: [services, configurations, revisions], verbs: [get]}
- {apiGroups: [argoproj.io], resources: [experiments, analysisruns], verbs: [get]}
- {apiGroups: [argoproj.io], resources: [rollouts], verbs: [get, list, watch, patch]}
# Pods are created only as dry runs, before a repair.
- apiGroups: [""]
  resources: [pods]
  verbs: [get, list, watch, create]
- apiGroups: [""]
  resources: [events]
  verbs: [create]
- apiGroups: [opentelemetry.io]
  resources: [instrumentations]
  verbs: [get, list, watch]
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
# The objects that the resources become.
- {apiGroups: [""], resources: [configmaps, serviceaccounts, services], verbs: &all [get, list, watch, create, update, patch, delete]}
- {apiGroups: [apps], resources: [deployments, statefulsets, daemonsets], verbs: *all}
- {apiGroups: [autoscaling], resources: [horizontalpodautoscalers], verbs: *all}
- {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: *all}
- {apiGroups: [networking.k8s.io], resources: [ingresses, networkpolicies], verbs: *all}
- {apiGroups: [gateway.networking.k8s.io], resources: [httproutes], verbs: *all}
- {apiGroups: [route.openshift.io], resources: [routes, routes/custom-host], verbs: *all}
- {apiGroups: [monitoring.coreos.com], resources: [servicemonitors, podmonitors], verbs: *all}
- {apiGroups: [cert-manager.io], resources: [issuers, certificates], verbs: *all}
- {apiGroups: [opentelemetry.io], resources: [targetallocators], verbs: *all}
