{{- with .Values.metrics.serviceMonitor }}
{{- if .enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: binnacle
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{ merge dict .labels (include "binnacle.labels" $ | fromYaml) | toJson }}
spec:
  selector:
    matchLabels: {{- include "binnacle.selector" $ | nindent 6 }}
  endpoints:
    - {port: metrics, interval: {{ .interval }}}
{{- end }}
{{- end }}
{{- with .Values.metrics.alerts }}
{{- if .enabled }}
{{- if not $.Values.metrics.serviceMonitor.enabled }}
{{- fail "metrics.alerts needs metrics.serviceMonitor.enabled: with no target, BinnacleDown would always fire" }}
{{- end }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: binnacle
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{ merge dict .labels (include "binnacle.labels" $ | fromYaml) | toJson }}
spec:
  groups:
    - name: binnacle
      {{- $operator := printf "job=\"binnacle-webhook\", namespace=%q" $.Release.Namespace }}
      {{- $agents := printf "namespace=%q" (include "binnacle.agentNamespace" $) }}
      rules: {{- $.Files.Get "files/alerts.yaml" | replace "SELECTOR" $operator | replace "AGENTS" $agents | fromYamlArray | toYaml | nindent 8 }}
{{- end }}
{{- end }}
