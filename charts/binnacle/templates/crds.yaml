{{- /* Helm never upgrades the crds/ folder, so they are templates. The operator sets the conversion webhook. */}}
{{- if .Values.crds.install }}
{{- range .Files.Get "files/crds.yaml" | splitList "\n---\n" }}
{{- $crd := fromYaml . }}
{{- $annotations := dict "helm.sh/resource-policy" "keep" "argocd.argoproj.io/sync-options" "Delete=false,Prune=false,ServerSideApply=true" }}
{{- if $crd.spec.conversion }}
{{- $_ := unset $crd.spec "conversion" }}
{{- $_ = set $annotations "binnacle.dev/conversion-service" (printf "%s/binnacle-webhook" $.Release.Namespace) }}
{{- end }}
{{- $_ := set $crd.metadata "annotations" $annotations }}
{{- $_ = set $crd.metadata.labels "binnacle.dev/keep" "true" }}
---
{{ toYaml $crd }}
{{- end }}
{{- end }}
