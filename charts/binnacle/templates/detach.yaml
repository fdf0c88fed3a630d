{{- /* Only Helm itself sees a cluster. What applies the output of `helm template` would run the hook at once. */}}
{{- if lookup "v1" "Namespace" "" "default" }}
# Removes what would otherwise outlive the operator: conversion in the collector's CRD, and adopted finalizers.
apiVersion: batch/v1
kind: Job
metadata: {{- include "binnacle.metadata" (list . "binnacle-detach") | nindent 2 }}
  annotations:
    helm.sh/hook: pre-delete
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  backoffLimit: 2
  activeDeadlineSeconds: 240
  template:
    metadata:
      labels: {{- include "binnacle.labels" . | nindent 8 }}
        app.kubernetes.io/component: detach
    spec:
      {{- include "binnacle.podSpec" . | nindent 6 }}
      restartPolicy: Never
      containers:
        - name: detach
          {{- include "binnacle.container" . | nindent 10 }}
          args:
            - detach
            - --yes
            - --namespace={{ .Release.Namespace }}
            - --webhook-configuration={{ include "binnacle.name" . }}
            - --watch-namespace={{ .Values.watchNamespaces | uniq | join "," }}
{{- end }}
