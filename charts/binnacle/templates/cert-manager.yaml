{{- if eq .Values.certificate.source "cert-manager" }}
{{- if not .Values.certificate.issuerRef }}
# A long-lived authority, so that the CA bundles stay the same when the serving certificate is renewed.
apiVersion: cert-manager.io/v1
kind: Issuer
metadata: {{- include "binnacle.metadata" (list . "binnacle-self-signed") | nindent 2 }}
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {{- include "binnacle.metadata" (list . "binnacle-authority") | nindent 2 }}
spec:
  isCA: true
  commonName: binnacle
  duration: 87600h
  privateKey: {algorithm: ECDSA, rotationPolicy: Never}
  secretName: binnacle-authority
  issuerRef: {kind: Issuer, name: binnacle-self-signed}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata: {{- include "binnacle.metadata" (list . "binnacle-authority") | nindent 2 }}
spec:
  ca: {secretName: binnacle-authority}
---
{{- end }}
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {{- include "binnacle.metadata" (list . "binnacle-webhook") | nindent 2 }}
spec:
  dnsNames: [binnacle-webhook.{{ .Release.Namespace }}.svc]
  privateKey: {algorithm: ECDSA}
  secretName: {{ include "binnacle.secretName" . }}
  issuerRef: {{ .Values.certificate.issuerRef | default (dict "kind" "Issuer" "name" "binnacle-authority") | toJson }}
{{- end }}
