{{/* The preload library's image, or nothing if the library is off. Refuses one that pods plainly could not pull. */}}
{{- define "binnacle.preloadImage" -}}
{{- if include "binnacle.isOnByDefault" .Values.preload }}
{{- $named := dig "image" "" (default dict .Values.preload) }}
{{- $operators := include "binnacle.imageName" (list . .Values.image) }}
{{- $image := $named | default $operators }}
{{- $host := `[a-zA-Z0-9.-]+(:[0-9]+)?|\[[0-9a-fA-F:]+\](:[0-9]+)?` }}
{{- $part := `[a-z0-9]+(([._]|__|-+)[a-z0-9]+)*` }}
{{- $reference := printf `^((%s)/)?%s(/%s)*(:\w[\w.-]{0,127})?(@sha256:[0-9a-f]{64})?$` $host $part $part }}

{{- $problem := "" }}
{{- if not (regexMatch $reference $image) }}
{{- $problem = "that is not the name of an image" }}
{{- else if and .Values.imagePullSecrets (not $named) }}
{{- $problem = "imagePullSecrets says that it takes a Secret, which pods of other namespaces lack. If they do have one, or the nodes have credentials, say so by giving that same name as preload.image" }}
{{- else if and (hasPrefix "localhost/" $image) (eq $image $operators) (eq .Values.image.pullPolicy "Always") }}
{{- $problem = "no registry serves localhost/, and image.pullPolicy is Always. If you load the image onto every node, set that to IfNotPresent" }}
{{- end }}
{{- with $problem }}
{{- fail (printf "Instrumented pods of every namespace must pull the preload library's image, %s, but %s. Otherwise, set preload.image to a copy that needs no Secret, or do without the library with preload.enabled=false." $image .) }}
{{- end }}
{{- $image }}
{{- end }}
{{- end }}
