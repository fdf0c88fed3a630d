# Three mistakes, for `binnacle explain`: a port that the sidecar needs too, an Instrumentation that does not exist, and
# a misspelt annotation. The pod is admitted all the same.
apiVersion: opentelemetry.io/v1beta1
kind: OpenTelemetryCollector
metadata:
  name: sidecar
spec:
  mode: sidecar
  config:
    receivers:
      otlp:
        protocols:
          grpc: {}
    exporters:
      debug: {}
    service:
      pipelines:
        traces: {receivers: [otlp], exporters: [debug]}
---
apiVersion: v1
kind: Pod
metadata:
  name: notebook
  annotations:
    sidecar.opentelemetry.io/inject: "true"
    instrumentation.opentelemetry.io/inject-python: notebooks
    instrumentation.opentelemetry.io/otel-python-platfrom: musl
spec:
  containers:
    - name: notebook
      image: registry.example/notebook:7.2
      ports:
        - containerPort: 8888
