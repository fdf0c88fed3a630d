# One policy gives each container the agent that fits it. It needs the chart's agent.inventory.enabled=true.
apiVersion: binnacle.dev/v1alpha1
kind: InstrumentationPolicy
metadata:
  name: auto
spec:
  selector: {}
  languages: [auto]
  instrumentation: telemetry/standard
---
apiVersion: v1
kind: Namespace
metadata:
  name: telemetry
---
apiVersion: opentelemetry.io/v1alpha1
kind: Instrumentation
metadata:
  name: standard
  namespace: telemetry
spec:
  exporter:
    endpoint: http://gateway-collector.telemetry:4318
  sampler:
    type: parentbased_always_on
