# First, so that every replica knows it before its pod is made.
apiVersion: binnacle.dev/v1alpha1
kind: InstrumentationPolicy
metadata: {name: python}
spec:
  selector: {namespaces: [locked]}
  languages: [python]
  instrumentation: telemetry/direct
---
apiVersion: opentelemetry.io/v1beta1
kind: OpenTelemetryCollector
metadata: {name: sidecar, namespace: telemetry}
spec:
  mode: sidecar
  image: localhost/otelcol:test
  config:
    extensions:
      health_check: {endpoint: "0.0.0.0:13133"}
    receivers:
      otlp: {protocols: {http: {}}}
    processors:
      resource: {attributes: [{key: via, value: sidecar, action: insert}]}
    exporters:
      otlp: {endpoint: "GATEWAY:4317", tls: {insecure: true}}
    service:
      extensions: [health_check]
      pipelines:
        traces: {receivers: [otlp], processors: [resource], exporters: [otlp]}
  startupProbe: {periodSeconds: 1, failureThreshold: 60}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: jvm, namespace: shop}
data: {JAVA_TOOL_OPTIONS: -Dgreeting=from-env-from -XX:TieredStopAtLevel=1}
---
# Java, annotated, with JVM options of its own.
apiVersion: apps/v1
kind: Deployment
metadata: {name: cart, namespace: shop}
spec:
  selector: {matchLabels: {app: cart}}
  template:
    metadata:
      labels: {app: cart}
      annotations: {instrumentation.opentelemetry.io/inject-java: telemetry/direct}
    spec:
      containers:
        - name: app
          image: localhost/java-app:test
          envFrom: [{configMapRef: {name: jvm}}]
          readinessProbe: {httpGet: {port: 8080}, periodSeconds: 2, timeoutSeconds: 5}
---
# Node.js, through a sidecar from another namespace.
apiVersion: apps/v1
kind: Deployment
metadata: {name: front, namespace: shop}
spec:
  selector: {matchLabels: {app: front}}
  template:
    metadata:
      labels: {app: front}
      annotations:
        instrumentation.opentelemetry.io/inject-nodejs: telemetry/local
        sidecar.opentelemetry.io/inject: telemetry/sidecar
    spec:
      containers:
        - name: app
          image: localhost/nodejs-app:test
          readinessProbe: {httpGet: {port: 8080}, periodSeconds: 2, timeoutSeconds: 5}
---
# Python, selected by the policy, under restricted Pod Security.
apiVersion: apps/v1
kind: Deployment
metadata: {name: ledger, namespace: locked}
spec:
  selector: {matchLabels: {app: ledger}}
  template:
    metadata:
      labels: {app: ledger}
    spec:
      securityContext: {runAsNonRoot: true, runAsUser: 1000, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: app
          image: localhost/python-app:test
          securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
          readinessProbe: {httpGet: {port: 8080}, periodSeconds: 2, timeoutSeconds: 5}
---
# Java and Node.js with an endpoint for gRPC, which neither speaks by default. Node.js would reject both attributes.
apiVersion: apps/v1
kind: Deployment
metadata: {name: stock, namespace: shop}
spec:
  selector: {matchLabels: {app: stock}}
  template:
    metadata:
      labels: {app: stock}
      annotations: {instrumentation.opentelemetry.io/inject-java: telemetry/grpc}
    spec:
      containers:
        - name: app
          image: localhost/java-app:test
          envFrom: [{configMapRef: {name: jvm}}]
          readinessProbe: {httpGet: {port: 8080}, periodSeconds: 2, timeoutSeconds: 5}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: till, namespace: shop}
spec:
  selector: {matchLabels: {app: till}}
  template:
    metadata:
      labels: {app: till}
      annotations:
        instrumentation.opentelemetry.io/inject-nodejs: telemetry/grpc
        resource.opentelemetry.io/via: 10%batch
        resource.opentelemetry.io/long: TOO_LONG
    spec:
      containers:
        - name: app
          image: localhost/nodejs-app:test
          readinessProbe: {httpGet: {port: 8080}, periodSeconds: 2, timeoutSeconds: 5}
---
# A Job with a sidecar. It asks the Java application for its option.
apiVersion: batch/v1
kind: Job
metadata: {name: report, namespace: shop}
spec:
  backoffLimit: 0
  template:
    metadata:
      labels: {app: report}
      annotations:
        instrumentation.opentelemetry.io/inject-python: telemetry/local
        sidecar.opentelemetry.io/inject: telemetry/sidecar
    spec:
      restartPolicy: Never
      containers:
        - name: app
          image: localhost/python-app:test
          args: [python3, /app/batch.py, "http://CART:8080/"]
