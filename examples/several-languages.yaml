# One pod with two languages. The JVM keeps the options from its ConfigMap, and the pod stays Guaranteed.
apiVersion: opentelemetry.io/v1alpha1
kind: Instrumentation
metadata:
  name: standard
spec:
  exporter:
    endpoint: http://gateway.telemetry:4318
  propagators: [tracecontext, baggage]
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: jvm
data:
  JAVA_TOOL_OPTIONS: -Xmx384m
---
apiVersion: v1
kind: Pod
metadata:
  name: search
  annotations:
    instrumentation.opentelemetry.io/inject-java: "true"
    instrumentation.opentelemetry.io/java-container-names: index
    instrumentation.opentelemetry.io/inject-python: "true"
    instrumentation.opentelemetry.io/python-container-names: ranker
spec:
  containers:
    - name: index
      image: registry.example/index:2.1.0
      envFrom:
        - configMapRef: {name: jvm}
      resources:
        limits: {cpu: "1", memory: 512Mi}
    - name: ranker
      image: registry.example/ranker:0.9.3
      resources:
        limits: {cpu: 250m, memory: 128Mi}
