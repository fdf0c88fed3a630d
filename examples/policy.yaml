# One policy gives Java to every team's pods but the batch ones. No workload has an annotation.
apiVersion: binnacle.dev/v1alpha1
kind: InstrumentationPolicy
metadata:
  name: java
spec:
  selector:
    namespaceSelector:
      matchLabels: {tier: apps}
    podSelector:
      matchLabels: {runtime: jvm}
  exclude:
    - workloads: [{kind: Deployment, name: batch-*}]
  languages: [java]
  instrumentation: telemetry/standard
---
apiVersion: v1
kind: List
items:
  - {apiVersion: v1, kind: Namespace, metadata: {name: telemetry}}
  - {apiVersion: v1, kind: Namespace, metadata: {name: billing, labels: {tier: apps}}}
  - {apiVersion: v1, kind: Namespace, metadata: {name: search, labels: {tier: apps}}}
---
apiVersion: opentelemetry.io/v1alpha1
kind: Instrumentation
metadata:
  name: standard
  namespace: telemetry
spec:
  exporter:
    endpoint: http://gateway-collector.telemetry:4318
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: ledger
  namespace: billing
spec:
  selector:
    matchLabels: {app: ledger}
  template:
    metadata:
      labels: {app: ledger, runtime: jvm}
    spec:
      containers:
        - name: app
          image: registry.example/ledger:1.0.0
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: batch-export
  namespace: billing
spec:
  selector:
    matchLabels: {app: batch-export}
  template:
    metadata:
      labels: {app: batch-export, runtime: jvm}
    spec:
      containers:
        - name: app
          image: registry.example/batch-export:1.0.0
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: index
  namespace: search
spec:
  selector:
    matchLabels: {app: index}
  template:
    metadata:
      labels: {app: index, runtime: jvm}
    spec:
      containers:
        - name: app
          image: registry.example/index:1.0.0
