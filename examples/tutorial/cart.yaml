# A Flask application that knows nothing of OpenTelemetry, for docs/tutorial.md.
apiVersion: v1
kind: Namespace
metadata:
  name: shop
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: cart
  namespace: shop
spec:
  selector:
    matchLabels:
      app: cart
  template:
    metadata:
      labels:
        app: cart
      annotations:
        instrumentation.opentelemetry.io/inject-python: telemetry/standard
        sidecar.opentelemetry.io/inject: telemetry/printer
    spec:
      containers:
        - name: cart
          image: localhost/python-app:test
          readinessProbe:
            tcpSocket:
              port: 8080
            periodSeconds: 1
