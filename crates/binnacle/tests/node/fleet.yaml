# Services that say nothing of their languages. Their probes are the traffic that gives spans.
# Whatever has the word "private" in it must not be reported.

# Java, behind a shell that stays.
apiVersion: apps/v1
kind: Deployment
metadata: {name: cart, namespace: shop}
spec:
  selector: {matchLabels: {app: cart}}
  template:
    metadata: {labels: {app: cart}}
    spec:
      terminationGracePeriodSeconds: 0
      containers:
        - name: app
          image: localhost/java-tuned:test
          command: [sh, -c, "/jre/bin/java -Dpassword=private-argument -cp /app Server; exit"]
          env:
            - {name: TOKEN, value: private-variable}
            - {name: PYTHON_VERSION, value: 3.12.1}
          readinessProbe: {httpGet: {port: 8080}, periodSeconds: 2, timeoutSeconds: 5}
---
# Two languages in one pod.
apiVersion: apps/v1
kind: Deployment
metadata: {name: front, namespace: shop}
spec:
  selector: {matchLabels: {app: front}}
  template:
    metadata: {labels: {app: front}}
    spec:
      terminationGracePeriodSeconds: 0
      containers:
        - name: web
          image: localhost/nodejs-app:test
          command: [node, -e, "require('http').createServer((_, response) => response.end()).listen(8081)"]
          env: [{name: OTEL_SERVICE_NAME, value: front-web}]
          readinessProbe: {httpGet: {port: 8081}, periodSeconds: 2, timeoutSeconds: 5}
        - name: api
          image: localhost/python-app:test
          env: [{name: OTEL_SERVICE_NAME, value: front-api}]
          readinessProbe: {httpGet: {port: 8080}, periodSeconds: 2, timeoutSeconds: 5}
---
# Nothing listens at its endpoint.
apiVersion: apps/v1
kind: Deployment
metadata: {name: lost, namespace: shop}
spec:
  selector: {matchLabels: {app: lost}}
  template:
    metadata: {labels: {app: lost}}
    spec:
      terminationGracePeriodSeconds: 0
      containers:
        - name: app
          image: localhost/nodejs-app:test
          env: [{name: OTEL_EXPORTER_OTLP_ENDPOINT, value: "http://127.0.0.1:4318"}]
          readinessProbe: {httpGet: {port: 8080}, periodSeconds: 2, timeoutSeconds: 5}
---
# A native server.
apiVersion: apps/v1
kind: Deployment
metadata: {name: files, namespace: shop}
spec:
  selector: {matchLabels: {app: files}}
  template:
    metadata: {labels: {app: files}}
    spec:
      terminationGracePeriodSeconds: 0
      containers:
        - name: app
          image: localhost/busybox:test
          command: [httpd, -f, -p, "8080"]
---
# Its spec does not show the other agent.
apiVersion: v1
kind: Secret
metadata: {name: vendor, namespace: shop}
stringData: {JAVA_TOOL_OPTIONS: "-javaagent:/app/dd-java-agent.jar=private-option"}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: vendor, namespace: shop}
spec:
  selector: {matchLabels: {app: vendor}}
  template:
    metadata: {labels: {app: vendor}}
    spec:
      terminationGracePeriodSeconds: 0
      containers:
        - name: app
          image: localhost/java-tuned:test
          envFrom: [{secretRef: {name: vendor}}]
