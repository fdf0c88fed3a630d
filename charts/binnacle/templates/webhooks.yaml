{{- /* Takes root, name, path, rule, policy, timeout, and optionally namespaces, outside and skipOwn. */}}
{{- define "binnacle.webhook" }}
  - name: {{ .name }}.binnacle.dev
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    failurePolicy: {{ .policy }}
    timeoutSeconds: {{ .timeout }}
    clientConfig:
      service: {namespace: {{ .root.Release.Namespace | quote }}, name: binnacle-webhook, path: {{ .path }}}
      {{- with .root.Values.certificate }}
      {{- if eq .source "secret" }}
      caBundle: {{ required "certificate.source is secret, so set certificate.caBundle" .caBundle | b64enc }}
      {{- end }}
      {{- end }}
    rules:
      - apiGroups: [{{ index .rule 0 | quote }}]
        apiVersions: [{{ index .rule 1 }}]
        resources: [{{ index .rule 2 }}]
        operations: [{{ has .name (list "pods" "instrumentationreviews") | ternary "CREATE" "CREATE, UPDATE" }}]
    {{- if eq .name "pods" }}
    # A policy engine that runs after this webhook may add the annotation.
    reinvocationPolicy: IfNeeded
    {{- end }}
    {{- with .namespaces }}
    {{- $in := printf "%s in %s" (eq $.name "namespaces" | ternary "object.metadata.name" "request.namespace") (uniq . | toJson) }}
    {{- if semverCompare ">=1.28-0" $.root.Capabilities.KubeVersion.Version }}
    # Not a namespaceSelector: platforms such as AKS edit that field, and the next upgrade would conflict with them.
    matchConditions:
      - {name: binnacle.dev/scope, expression: {{ empty $.outside | ternary $in (printf "!(%s)" $in) | toJson }}}
    {{- else }}
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: {{ empty $.outside | ternary "In" "NotIn" }}, values: {{ uniq . | toJson }}}
    {{- end }}
    {{- end }}
    {{- if .skipOwn }}
    # binnacle's own pods never wait for it.
    objectSelector:
      matchExpressions:
        - {key: app.kubernetes.io/name, operator: NotIn, values: [binnacle]}
    {{- end }}
{{- end }}

{{- $watched := .Values.watchNamespaces }}
{{- $referable := empty $watched | ternary list (append $watched .Release.Namespace) }}
{{- $kinds := dict "instrumentation" "v1alpha1" "opentelemetrycollector" "v1beta1" "targetallocator" "v1alpha1" "opampbridge" "v1alpha1" }}
{{- $onPods := dict "root" . "policy" "Ignore" "timeout" .Values.webhooks.podTimeoutSeconds "namespaces" $watched "skipOwn" true }}
{{- range $verb, $kind := dict "mutate" "Mutating" "validate" "Validating" }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: {{ $kind }}WebhookConfiguration
metadata:
  name: {{ include "binnacle.name" $ }}
  labels: {{- include "binnacle.labels" $ | nindent 4 }}
    binnacle.dev/operator-namespace: {{ $.Release.Namespace | quote }}
    {{- with $.Values.agent.namespace }}
    binnacle.dev/agent-namespace: {{ quote . }}
    {{- end }}
  {{- if eq $.Values.certificate.source "cert-manager" }}
  annotations:
    cert-manager.io/inject-ca-from: {{ $.Release.Namespace }}/binnacle-webhook
  {{- end }}
webhooks:
  {{- if eq $verb "mutate" }}
  {{- include "binnacle.webhook" (merge (dict "name" "pods" "path" "/mutate-v1-pod" "rule" (list "" "v1" "pods")) $onPods) }}
  {{- if include "binnacle.annotates" $ }}
  {{- include "binnacle.webhook" (merge (dict "name" "namespaces" "path" "/mutate-v1-namespace" "rule" (list "" "v1" "namespaces")) $onPods) }}
  {{- include "binnacle.webhook" (merge (dict "name" "workloads" "path" "/mutate-v1-workload" "rule" (list "apps" "v1" "deployments, daemonsets, statefulsets")) $onPods) }}
  {{- end }}
  {{- /* It covers every namespace and fails closed, so that no review is ever stored. */}}
  {{- include "binnacle.webhook" (dict "root" $ "name" "instrumentationreviews" "path" "/mutate-binnacle-dev-v1alpha1-instrumentationreview" "rule" (list "binnacle.dev" "v1alpha1" "instrumentationreviews") "policy" "Fail" "timeout" 10) }}
  {{- end }}
  {{- range $singular, $version := $kinds }}
  {{- $plural := printf "%ss" $singular }}
  {{- $webhook := dict "root" $ "path" (printf "/%s-opentelemetry-io-%s-%s" $verb $version $singular) "rule" (list "opentelemetry.io" $version $plural) "timeout" $.Values.webhooks.resourceTimeoutSeconds "namespaces" $referable }}
  {{- include "binnacle.webhook" (merge (dict "name" $plural "policy" "Fail") $webhook) }}
  {{- if and $watched (eq $verb "validate") }}
  {{- /* So that a resource outside the scope gets a warning, without depending on binnacle. */}}
  {{- include "binnacle.webhook" (merge (dict "name" (printf "%s.outside" $plural) "policy" "Ignore" "outside" true) $webhook) }}
  {{- end }}
  {{- end }}
  {{- if eq $verb "validate" }}
  {{- /* It only warns, so a policy can be written while binnacle is down. */}}
  {{- include "binnacle.webhook" (dict "root" $ "name" "instrumentationpolicies" "path" "/validate-binnacle-dev-v1alpha1-instrumentationpolicy" "rule" (list "binnacle.dev" "v1alpha1" "instrumentationpolicies") "policy" "Ignore" "timeout" $.Values.webhooks.podTimeoutSeconds) }}
  {{- end }}
{{- end }}
