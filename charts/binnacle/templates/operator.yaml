{{- $issues := eq .Values.certificate.source "operator" }}
{{- $inline := kindIs "map" .Values.inlineInstrumentation }}
{{- $config := dict "instrumentations" (dict "spec" .Values.inlineInstrumentation) | toYaml }}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "binnacle.metadata" (list . "binnacle") | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  # A replica goes only once its successor has served for a while.
  minReadySeconds: 2
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels: {{- include "binnacle.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{ merge (include "binnacle.selector" . | fromYaml) (include "binnacle.labels" . | fromYaml) .Values.podLabels | toJson }}
      {{- with merge (ternary (dict "binnacle.dev/config" (sha256sum $config)) dict $inline) .Values.podAnnotations }}
      annotations: {{ toJson . }}
      {{- end }}
    spec:
      {{- include "binnacle.podSpec" . | nindent 6 }}
      topologySpreadConstraints:
        {{- with .Values.topologySpreadConstraints }}
        {{- toYaml . | nindent 8 }}
        {{- else }}
        {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
        - topologyKey: {{ . }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "binnacle.selector" $ | nindent 14 }}
        {{- end }}
        {{- end }}
      containers:
        - name: operator
          {{- include "binnacle.container" . | nindent 10 }}
          args:
            - operator
            - --webhook-port={{ .Values.webhooks.port }}
            - --webhook-configuration={{ include "binnacle.name" . }}
            - --metrics-addr=:8080
            - --metrics-secure=false
            - --create-rbac-permissions={{ .Values.rbac.collectorRoles }}
            - --watch-namespace={{ .Values.watchNamespaces | uniq | join "," }}
            - {{ printf "--preload-image=%s" (include "binnacle.preloadImage" .) | quote }}
            - --rollback={{ include "binnacle.isOnByDefault" .Values.rollback | default "false" }}
            {{- if include "binnacle.hasInventory" . }}
            - --inventory=true
            {{- end }}
            {{- if include "binnacle.hasRelay" . }}
            - --relay=true
            {{- end }}
            {{- if or (include "binnacle.hasInventory" .) (include "binnacle.hasRelay" .) }}
            - --agent-namespace={{ include "binnacle.agentNamespace" . }}
            {{- end }}
            {{- if $issues }}
            - --cert-secret={{ include "binnacle.secretName" . }}
            {{- else }}
            - --cert-dir=/certificate
            {{- end }}
            {{- if $inline }}
            - --config-file=/config/config.yaml
            {{- end }}
            {{- range $flag, $config := dict "auto-annotation-config" .Values.autoAnnotation "auto-monitor-config" .Values.autoMonitor }}
            {{- if kindIs "map" $config }}
            {{- include "binnacle.flag" (list $flag (toJson $config)) | nindent 12 }}
            {{- end }}
            {{- end }}
            {{- range $flag, $value := .Values.settings }}
            {{- range kindIs "slice" $value | ternary $value (list $value) }}
            {{- include "binnacle.flag" (list $flag .) | nindent 12 }}
            {{- end }}
            {{- end }}
          ports:
            - {name: webhook, containerPort: {{ .Values.webhooks.port }}}
            - {name: metrics, containerPort: 8080}
            - {name: health, containerPort: 8081}
          readinessProbe:
            httpGet: {path: /readyz, port: health}
            periodSeconds: 2
            timeoutSeconds: 2
          livenessProbe:
            httpGet: {path: /healthz, port: health}
            periodSeconds: 20
            timeoutSeconds: 5
      {{- if or $inline (not $issues) }}
          volumeMounts:
            {{- if not $issues }}
            - {name: certificate, mountPath: /certificate, readOnly: true}
            {{- end }}
            {{- if $inline }}
            - {name: config, mountPath: /config, readOnly: true}
            {{- end }}
      volumes:
        {{- if not $issues }}
        - {name: certificate, secret: {secretName: {{ include "binnacle.secretName" . | quote }}}}
        {{- end }}
        {{- if $inline }}
        - {name: config, configMap: {name: binnacle-config}}
        {{- end }}
      {{- end }}
---
apiVersion: v1
kind: Service
metadata: {{- include "binnacle.metadata" (list . "binnacle-webhook") | nindent 2 }}
    app.kubernetes.io/component: operator
spec:
  selector: {{- include "binnacle.selector" . | nindent 4 }}
  ports:
    - {name: webhook, port: 443, targetPort: webhook}
    - {name: metrics, port: 8080, targetPort: metrics}
{{- if .Values.podDisruptionBudget.enabled }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "binnacle.metadata" (list . "binnacle") | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "binnacle.selector" . | nindent 6 }}
{{- end }}
{{- if $inline }}
---
apiVersion: v1
kind: ConfigMap
metadata: {{- include "binnacle.metadata" (list . "binnacle-config") | nindent 2 }}
data:
  config.yaml: {{ toJson $config }}
{{- end }}
