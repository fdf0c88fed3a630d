# A gateway with an autoscaler and an Ingress, a scraper whose targets a target allocator shares out, and an OpAMP bridge.
apiVersion: v1
kind: Namespace
metadata:
  name: telemetry
---
apiVersion: opentelemetry.io/v1beta1
kind: OpenTelemetryCollector
metadata:
  name: gateway
  namespace: telemetry
spec:
  autoscaler:
    minReplicas: 2
    maxReplicas: 5
  ingress:
    type: ingress
    hostname: otlp.example.com
  resources:
    requests: {cpu: 100m, memory: 128Mi}
  config:
    extensions:
      health_check:
        endpoint: 0.0.0.0:13133
    receivers:
      otlp:
        protocols:
          grpc: {}
          http: {}
    processors:
      batch: {}
    exporters:
      debug: {}
    service:
      extensions: [health_check]
      pipelines:
        traces:
          receivers: [otlp]
          processors: [batch]
          exporters: [debug]
---
apiVersion: opentelemetry.io/v1beta1
kind: OpenTelemetryCollector
metadata:
  name: scraper
  namespace: telemetry
spec:
  mode: statefulset
  replicas: 2
  targetAllocator:
    enabled: true
  config:
    receivers:
      prometheus:
        config:
          scrape_configs:
            - job_name: shop
              static_configs:
                - targets: [cart.shop:8080]
              relabel_configs:
                - source_labels: [__address__]
                  regex: (.*):8080
                  replacement: $$1
                  target_label: host
    exporters:
      debug: {}
    service:
      pipelines:
        metrics:
          receivers: [prometheus]
          exporters: [debug]
---
apiVersion: opentelemetry.io/v1alpha1
kind: OpAMPBridge
metadata:
  name: fleet
  namespace: telemetry
spec:
  endpoint: wss://opamp.example.com/v1/opamp
  capabilities:
    ReportsEffectiveConfig: true
    ReportsHealth: true
