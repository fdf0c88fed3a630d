{{/* The name of cluster-scoped objects, and of Roles. A namespace holds one release, so other names are fixed. */}}
{{- define "binnacle.name" -}}
{{ contains "binnacle" .Release.Name | ternary .Release.Name (printf "binnacle-%s" .Release.Name) }}
{{- end }}

{{- define "binnacle.labels" -}}
app.kubernetes.io/name: binnacle
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
{{- end }}

{{- define "binnacle.selector" -}}
app.kubernetes.io/name: binnacle
app.kubernetes.io/component: operator
{{- end }}

{{/* Takes the root, and a name. */}}
{{- define "binnacle.metadata" -}}
{{- $root := first . -}}
name: {{ last . }}
namespace: {{ $root.Release.Namespace | quote }}
labels: {{- include "binnacle.labels" $root | nindent 2 }}
{{- end }}

{{/* Takes the root, and an image's values. */}}
{{- define "binnacle.imageName" -}}
{{- $image := last . -}}
{{ $image.repository }}{{ with $image.digest }}@{{ . }}{{ else }}:{{ $image.tag | default (first .).Chart.AppVersion }}{{ end }}
{{- end }}

{{/* Takes the root, and an image's values. */}}
{{- define "binnacle.image" -}}
image: {{ include "binnacle.imageName" . | quote }}
imagePullPolicy: {{ (last .).pullPolicy }}
{{- end }}

{{/* Takes a part's values. They are absent after `helm upgrade --reuse-values` from a chart without that part. */}}
{{- define "binnacle.isOnByDefault" -}}
{{ if dig "enabled" true (default dict .) }}true{{ end }}
{{- end }}

{{- define "binnacle.secretName" -}}
{{- if eq .Values.certificate.source "secret" -}}
{{ required "certificate.source is secret, so set certificate.secretName" .Values.certificate.secretName }}
{{- else if eq .Values.certificate.source "cert-manager" -}}
binnacle-webhook-cert-manager
{{- else -}}
binnacle-webhook-tls
{{- end -}}
{{- end }}

{{- define "binnacle.annotates" -}}
{{ if or (kindIs "map" .Values.autoAnnotation) (kindIs "map" .Values.autoMonitor) }}true{{ end }}
{{- end }}

{{/* What the operator's pods and the uninstall hook's share. It meets restricted Pod Security. */}}
{{- define "binnacle.podSpec" -}}
serviceAccountName: binnacle
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  seccompProfile: {type: RuntimeDefault}
{{- range $field := list "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" "affinity" }}
{{- with get $.Values $field }}
{{ $field }}: {{ toJson . }}
{{- end }}
{{- end }}
{{- end }}

{{- define "binnacle.container" -}}
{{ include "binnacle.image" (list . .Values.image) }}
resources: {{ toJson .Values.resources }}
{{- with .Values.env }}
env: {{ toJson . }}
{{- end }}
terminationMessagePolicy: FallbackToLogsOnError
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}

{{/* Takes a name and a value. The kubelet would expand a single dollar sign. */}}
{{- define "binnacle.flag" -}}
- {{ printf "--%s=%v" (first .) (last .) | replace "$" "$$" | toJson }}
{{- end }}
