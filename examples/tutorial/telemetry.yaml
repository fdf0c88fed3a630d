# What a platform team sets up once, for docs/tutorial.md. The images are those that `just node` builds.
apiVersion: v1
kind: Namespace
metadata:
  name: telemetry
---
# A sidecar that prints each span to its log. A real one would export to your backend.
apiVersion: opentelemetry.io/v1beta1
kind: OpenTelemetryCollector
metadata:
  name: printer
  namespace: telemetry
spec:
  mode: sidecar
  image: localhost/otelcol:test
  config:
    receivers:
      otlp:
        protocols:
          http: {}
    exporters:
      debug:
        verbosity: detailed
    service:
      pipelines:
        traces:
          receivers: [otlp]
          exporters: [debug]
---
# Which agent to load, and where it sends: to the sidecar in the same pod.
apiVersion: opentelemetry.io/v1alpha1
kind: Instrumentation
metadata:
  name: standard
  namespace: telemetry
spec:
  exporter:
    endpoint: http://localhost:4318
  sampler:
    type: always_on
  python:
    image: localhost/autoinstrumentation-python:test
  env:
    # The sidecar has a pipeline only for traces.
    - name: OTEL_METRICS_EXPORTER
      value: none
    - name: OTEL_LOGS_EXPORTER
      value: none
