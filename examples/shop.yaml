# The platform team keeps an Instrumentation and a sidecar collector in one namespace. A team in another namespace asks
# for both with two annotations. The same Deployment in a third shows the scope: try --watch-namespace shop,telemetry.
apiVersion: v1
kind: List
items:
  - {apiVersion: v1, kind: Namespace, metadata: {name: telemetry}}
  - {apiVersion: v1, kind: Namespace, metadata: {name: shop}}
  - {apiVersion: v1, kind: Namespace, metadata: {name: sandbox}}
---
apiVersion: opentelemetry.io/v1alpha1
kind: Instrumentation
metadata:
  name: standard
  namespace: telemetry
spec:
  exporter:
    endpoint: http://localhost:4318
  sampler:
    type: parentbased_traceidratio
    argument: "0.25"
---
apiVersion: opentelemetry.io/v1beta1
kind: OpenTelemetryCollector
metadata:
  name: sidecar
  namespace: telemetry
spec:
  mode: sidecar
  config:
    receivers:
      otlp:
        protocols:
          http: {}
    exporters:
      debug: {}
    service:
      pipelines:
        traces: {receivers: [otlp], exporters: [debug]}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: cart
  namespace: shop
spec:
  selector:
    matchLabels: {app: cart}
  template:
    metadata:
      labels: {app: cart}
      annotations:
        sidecar.opentelemetry.io/inject: telemetry/sidecar
        instrumentation.opentelemetry.io/inject-java: telemetry/standard
    spec:
      containers:
        - name: cart
          image: registry.example/cart:1.4.0
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: cart
  namespace: sandbox
spec:
  selector:
    matchLabels: {app: cart}
  template:
    metadata:
      labels: {app: cart}
      annotations:
        sidecar.opentelemetry.io/inject: telemetry/sidecar
        instrumentation.opentelemetry.io/inject-java: telemetry/standard
    spec:
      containers:
        - name: cart
          image: registry.example/cart:1.4.0
