apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: instrumentations.opentelemetry.io
  labels:
    app.kubernetes.io/name: binnacle
spec:
  group: opentelemetry.io
  names:
    kind: Instrumentation
    listKind: InstrumentationList
    plural: instrumentations
    singular: instrumentation
    shortNames:
    - otelinst
    - otelinsts
  scope: Namespaced
  versions:
  - name: v1alpha1
    served: true
    storage: true
    additionalPrinterColumns:
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    - name: Endpoint
      type: string
      jsonPath: .spec.exporter.endpoint
    - name: Sampler
      type: string
      jsonPath: .spec.sampler.type
    - name: Sampler Arg
      type: string
      jsonPath: .spec.sampler.argument
    subresources:
      status: {}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            type: object
            properties:
              exporter:
                type: object
                properties:
                  endpoint:
                    type: string
                    description: Becomes OTEL_EXPORTER_OTLP_ENDPOINT.
                  tls:
                    type: object
                    properties:
                      secretName:
                        type: string
                      configMapName:
                        type: string
                      ca_file:
                        type: string
                        description: A key of the ConfigMap, or else of the Secret, or an absolute path.
                      cert_file:
                        type: string
                        description: A key of the Secret, or an absolute path.
                      key_file:
                        type: string
                        description: A key of the Secret, or an absolute path.
                    description: Certificates, from objects in the namespace of the instrumented pod.
                description: Where agents send telemetry.
              propagators:
                type: array
                items:
                  type: string
                  enum:
                  - tracecontext
                  - baggage
                  - b3
                  - b3multi
                  - jaeger
                  - xray
                  - ottrace
                  - none
                description: Becomes OTEL_PROPAGATORS.
              sampler:
                type: object
                properties:
                  type:
                    type: string
                    enum:
                    - always_on
                    - always_off
                    - traceidratio
                    - parentbased_always_on
                    - parentbased_always_off
                    - parentbased_traceidratio
                    - jaeger_remote
                    - parentbased_jaeger_remote
                    - xray
                  argument:
                    type: string
                description: Becomes OTEL_TRACES_SAMPLER and OTEL_TRACES_SAMPLER_ARG, if the container sets neither.
              resource:
                type: object
                properties:
                  resourceAttributes:
                    type: object
                    additionalProperties:
                      type: string
                    description: Attributes for every pod. Those of the pod itself win.
                  addK8sUIDAttributes:
                    type: boolean
                    description: Also report the UIDs of the pod and its owners.
              defaults:
                type: object
                properties:
                  useLabelsForResourceAttributes:
                    type: boolean
                    description: Take service.name and service.version from the pod's app.kubernetes.io labels.
              env:
                type: array
                items:
                  type: object
                  properties:
                    name:
                      type: string
                    value:
                      type: string
                    valueFrom:
                      type: object
                      properties:
                        configMapKeyRef:
                          type: object
                          properties:
                            key:
                              type: string
                            name:
                              type: string
                            optional:
                              type: boolean
                          required:
                          - key
                        fieldRef:
                          type: object
                          properties:
                            apiVersion:
                              type: string
                            fieldPath:
                              type: string
                          required:
                          - fieldPath
                        fileKeyRef:
                          type: object
                          properties:
                            key:
                              type: string
                            optional:
                              type: boolean
                            path:
                              type: string
                            volumeName:
                              type: string
                          required:
                          - key
                          - path
                          - volumeName
                        resourceFieldRef:
                          type: object
                          properties:
                            containerName:
                              type: string
                            divisor:
                              x-kubernetes-int-or-string: true
                              anyOf:
                              - type: integer
                              - type: string
                              pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"
                            resource:
                              type: string
                          required:
                          - resource
                        secretKeyRef:
                          type: object
                          properties:
                            key:
                              type: string
                            name:
                              type: string
                            optional:
                              type: boolean
                          required:
                          - key
                  required:
                  - name
                description: Variables for every language. The container's own win, then the language's.
              imagePullPolicy:
                type: string
                description: Pull policy of the agent images.
              initContainerSecurityContext:
                type: object
                properties:
                  allowPrivilegeEscalation:
                    type: boolean
                  appArmorProfile:
                    type: object
                    properties:
                      localhostProfile:
                        type: string
                      type:
                        type: string
                    required:
                    - type
                  capabilities:
                    type: object
                    properties:
                      add:
                        type: array
                        items:
                          type: string
                      drop:
                        type: array
                        items:
                          type: string
                  privileged:
                    type: boolean
                  procMount:
                    type: string
                  readOnlyRootFilesystem:
                    type: boolean
                  runAsGroup:
                    type: integer
                    format: int64
                  runAsNonRoot:
                    type: boolean
                  runAsUser:
                    type: integer
                    format: int64
                  seLinuxOptions:
                    type: object
                    properties:
                      level:
                        type: string
                      role:
                        type: string
                      type:
                        type: string
                      user:
                        type: string
                  seccompProfile:
                    type: object
                    properties:
                      localhostProfile:
                        type: string
                      type:
                        type: string
                    required:
                    - type
                  windowsOptions:
                    type: object
                    properties:
                      gmsaCredentialSpec:
                        type: string
                      gmsaCredentialSpecName:
                        type: string
                      hostProcess:
                        type: boolean
                      runAsUserName:
                        type: string
                description: Security context of the added init containers. The default is that of the instrumented container.
              java:
                type: object
                properties:
                  image:
                    type: string
                    description: The image that holds the agent. The default is the operator's.
                  env:
                    type: array
                    items:
                      type: object
                      properties:
                        name:
                          type: string
                        value:
                          type: string
                        valueFrom:
                          type: object
                          properties:
                            configMapKeyRef:
                              type: object
                              properties:
                                key:
                                  type: string
                                name:
                                  type: string
                                optional:
                                  type: boolean
                              required:
                              - key
                            fieldRef:
                              type: object
                              properties:
                                apiVersion:
                                  type: string
                                fieldPath:
                                  type: string
                              required:
                              - fieldPath
                            fileKeyRef:
                              type: object
                              properties:
                                key:
                                  type: string
                                optional:
                                  type: boolean
                                path:
                                  type: string
                                volumeName:
                                  type: string
                              required:
                              - key
                              - path
                              - volumeName
                            resourceFieldRef:
                              type: object
                              properties:
                                containerName:
                                  type: string
                                divisor:
                                  x-kubernetes-int-or-string: true
                                  anyOf:
                                  - type: integer
                                  - type: string
                                  pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"
                                resource:
                                  type: string
                              required:
                              - resource
                            secretKeyRef:
                              type: object
                              properties:
                                key:
                                  type: string
                                name:
                                  type: string
                                optional:
                                  type: boolean
                              required:
                              - key
                      required:
                      - name
                    description: Variables for this language. The container's own win.
                  volumeClaimTemplate:
                    type: object
                    properties:
                      metadata:
                        type: object
                        properties:
                          annotations:
                            type: object
                            additionalProperties:
                              type: string
                          finalizers:
                            type: array
                            items:
                              type: string
                          labels:
                            type: object
                            additionalProperties:
                              type: string
                          name:
                            type: string
                          namespace:
                            type: string
                      spec:
                        type: object
                        properties:
                          accessModes:
                            type: array
                            items:
                              type: string
                          dataSource:
                            type: object
                            properties:
                              apiGroup:
                                type: string
                              kind:
                                type: string
                              name:
                                type: string
                            required:
                            - kind
                            - name
                          dataSourceRef:
                            type: object
                            properties:
                              apiGroup:
                                type: string
                              kind:
                                type: string
                              name:
                                type: string
                              namespace:
                                type: string
                            required:
                            - kind
                            - name
                          resources:
                            type: object
                            properties:
                              limits:
                                type: object
                                additionalProperties:
                                  x-kubernetes-int-or-string: true
                                  anyOf:
                                  - type: integer
                                  - type: string
                                  pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"
                              requests:
                                type: object
                                additionalProperties:
                                  x-kubernetes-int-or-string: true
                                  anyOf:
                                  - type: integer
                                  - type: string
                                  pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"
                          selector:
                            type: object
                            properties:
                              matchExpressions:
                                type: array
                                items:
                                  type: object
                                  properties:
                                    key:
                                      type: string
                                    operator:
                                      type: string
                                    values:
                                      type: array
                                      items:
                                        type: string
                                  required:
                                  - key
                                  - operator
                              matchLabels:
                                type: object
                                additionalProperties:
                                  type: string
                          storageClassName:
                            type: string
                          volumeAttributesClassName:
                            type: string
                          volumeMode:
                            type: string
                          volumeName:
                            type: string
                    required:
                    - spec
                    description: Keep the agent on an ephemeral claim instead of an emptyDir.
                  volumeLimitSize:
                    x-kubernetes-int-or-string: true
                    anyOf:
                    - type: integer
                    - type: string
                    pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"
                    description: Size limit of the emptyDir. The default is 200Mi.
                  resources:
                    type: object
                    properties:
                      claims:
                        type: array
                        items:
                          type: object
                          properties:
                            name:
                              type: string
                            request:
                              type: string
                          required:
                          - name
                      limits:
                        type: object
                        additionalProperties:
                          x-kubernetes-int-or-string: true
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"
                      requests:
                        type: object
                        additionalProperties:
                          x-kubernetes-int-or-string: true
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"
                    description: Resources of the added containers. The default follows the pod's QoS class.
                  extensions:
                    type: array
                    items:
                      type: object
                      properties:
                        image:
                          type: string
                        dir:
                          type: string
                      required:
                      - image
                      - dir
                      description: A folder of agent extensions in an image.
              nodejs:
                type: object
                properties:
                  image:
                    type: string
                    description: The image that holds the agent. The default is the operator's.
                  env:
                    type: array
                    items:
                      type: object
                      properties:
                        name:
                          type: string
                        value:
                          type: string
                        valueFrom:
                          type: object
                          properties:
                            configMapKeyRef:
                              type: object
                              properties:
                                key:
                                  type: string
                                name:
                                  type: string
                                optional:
                                  type: boolean
                              required:
                              - key
                            fieldRef:
                              type: object
                              properties:
                                apiVersion:
                                  type: string
                                fieldPath:
                                  type: string
                              required:
                              - fieldPath
                            fileKeyRef:
                              type: object
                              properties:
                                key:
                                  type: string
                                optional:
                                  type: boolean
                                path:
                                  type: string
                                volumeName:
                                  type: string
                              required:
                              - key
                              - path
                              - volumeName
                            resourceFieldRef:
                              type: object
                              properties:
                                containerName:
                                  type: string
                                divisor:
                                  x-kubernetes-int-or-string: true
                                  anyOf:
                                  - type: integer
                                  - type: string
                                  pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"
                                resource:
                                  type: string
                              required:
                              - resource
                            secretKeyRef:
                              type: object
                              properties:
                                key:
                                  type: string
                                name:
                                  type: string
                                optional:
                                  type: boolean
                              required:
                              - key
                      required:
                      - name
                    description: Variables for this language. The container's own win.
                  volumeClaimTemplate:
                    type: object
                    properties:
                      metadata:
                        type: object
                        properties:
                          annotations:
                            type: object
                            additionalProperties:
                              type: string
                          finalizers:
                            type: array
                            items:
                              type: string
                          labels:
                            type: object
                            additionalProperties:
                              type: string
                          name:
                            type: string
                          namespace:
                            type: string
                      spec:
                        type: object
                        properties:
                          accessModes:
                            type: array
                            items:
                              type: string
                          dataSource:
                            type: object
                            properties:
                              apiGroup:
                                type: string
                              kind:
                                type: string
                              name:
                                type: string
                            required:
                            - kind
                            - name
                          dataSourceRef:
                            type: object
                            properties:
                              apiGroup:
                                type: string
                              kind:
                                type: string
                              name:
                                type: string
                              namespace:
                                type: string
                            required:
                            - kind
                            - name
                          resources:
                            type: object
                            properties:
                              limits:
                                type: object
                                additionalProperties:
                                  x-kubernetes-int-or-string: true
                                  anyOf:
                                  - type: integer
                                  - type: string
                                  pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"
                              requests:
                                type: object
                                additionalProperties:
                                  x-kubernetes-int-or-string: true
                                  anyOf:
                                  - type: integer
                                  - type: string
                                  pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"
                          selector:
                            type: object
                            properties:
                              matchExpressions:
                                type: array
                                items:
                                  type: object
                                  properties:
                                    key:
                                      type: string
                                    operator:
                                      type: string
                                    values:
                                      type: array
                                      items:
                                        type: string
                                  required:
                                  - key
                                  - operator
                              matchLabels:
                                type: object
                                additionalProperties:
                                  type: string
                          storageClassName:
                            type: string
                          volumeAttributesClassName:
                            type: string
                          volumeMode:
                            type: string
                          volumeName:
                            type: string
                    required:
                    - spec
                    description: Keep the agent on an ephemeral claim instead of an emptyDir.
                  volumeLimitSize:
                    x-kubernetes-int-or-string: true
                    anyOf:
                    - type: integer
                    - type: string
                    pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"
                    description: Size limit of the emptyDir. The default is 200Mi.
                  resourceRequirements:
                    type: object
                    properties:
                      claims:
                        type: array
                        items:
                          type: object
                          properties:
                            name:
                              type: string
                            request:
                              type: string
                          required:
                          - name
                      limits:
                        type: object
                        additionalProperties:
                          x-kubernetes-int-or-string: true
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"
                      requests:
                        type: object
                        additionalProperties:
                          x-kubernetes-int-or-string: true
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"
                    description: Resources of the added containers. The default follows the pod's QoS class.
              python:
                type: object
                properties:
                  image:
                    type: string
                    description: The image that holds the agent. The default is the operator's.
                  env:
                    type: array
                    items:
                      type: object
                      properties:
                        name:
                          type: string
                        value:
                          type: string
                        valueFrom:
                          type: object
                          properties:
                            configMapKeyRef:
                              type: object
                              properties:
                                key:
                                  type: string
                                name:
                                  type: string
                                optional:
                                  type: boolean
                              required:
                              - key
                            fieldRef:
                              type: object
                              properties:
                                apiVersion:
                                  type: string
                                fieldPath:
                                  type: string
                              required:
                              - fieldPath
                            fileKeyRef:
                              type: object
                              properties:
                                key:
                                  type: string
                                optional:
                                  type: boolean
                                path:
                                  type: string
                                volumeName:
                                  type: string
                              required:
                              - key
                              - path
                              - volumeName
                            resourceFieldRef:
                              type: object
                              properties:
                                containerName:
                                  type: string
                                divisor:
                                  x-kubernetes-int-or-string: true
                                  anyOf:
                                  - type: integer
                                  - type: string
                                  pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"
                                resource:
                                  type: string
                              required:
                              - resource
                            secretKeyRef:
                              type: object
                              properties:
                                key:
                                  type: string
                                name:
                                  type: string
                                optional:
                                  type: boolean
                              required:
                              - key
                      required:
                      - name
                    description: Variables for this language. The container's own win.
                  volumeClaimTemplate:
                    type: object
                    properties:
                      metadata:
                        type: object
                        properties:
                          annotations:
                            type: object
                            additionalProperties:
                              type: string
                          finalizers:
                            type: array
                            items:
                              type: string
                          labels:
                            type: object
                            additionalProperties:
                              type: string
                          name:
                            type: string
                          namespace:
                            type: string
                      spec:
                        type: object
                        properties:
                          accessModes:
                            type: array
                            items:
                              type: string
                          dataSource:
                            type: object
                            properties:
                              apiGroup:
                                type: string
                              kind:
                                type: string
                              name:
                                type: string
                            required:
                            - kind
                            - name
                          dataSourceRef:
                            type: object
                            properties:
                              apiGroup:
                                type: string
                              kind:
                                type: string
                              name:
                                type: string
                              namespace:
                                type: string
                            required:
                            - kind
                            - name
                          resources:
                            type: object
                            properties:
                              limits:
                                type: object
                                additionalProperties:
                                  x-kubernetes-int-or-string: true
                                  anyOf:
                                  - type: integer
                                  - type: string
                                  pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"
                              requests:
                                type: object
                                additionalProperties:
                                  x-kubernetes-int-or-string: true
                                  anyOf:
                                  - type: integer
                                  - type: string
                                  pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"
                          selector:
                            type: object
                            properties:
                              matchExpressions:
                                type: array
                                items:
                                  type: object
                                  properties:
                                    key:
                                      type: string
                                    operator:
                                      type: string
                                    values:
                                      type: array
                                      items:
                                        type: string
                                  required:
                                  - key
                                  - operator
                              matchLabels:
                                type: object
                                additionalProperties:
                                  type: string
                          storageClassName:
                            type: string
                          volumeAttributesClassName:
                            type: string
                          volumeMode:
                            type: string
                          volumeName:
                            type: string
                    required:
                    - spec
                    description: Keep the agent on an ephemeral claim instead of an emptyDir.
                  volumeLimitSize:
                    x-kubernetes-int-or-string: true
                    anyOf:
                    - type: integer
                    - type: string
                    pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"
                    description: Size limit of the emptyDir. The default is 200Mi.
                  resourceRequirements:
                    type: object
                    properties:
                      claims:
                        type: array
                        items:
                          type: object
                          properties:
                            name:
                              type: string
                            request:
                              type: string
                          required:
                          - name
                      limits:
                        type: object
                        additionalProperties:
                          x-kubernetes-int-or-string: true
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"
                      requests:
                        type: object
                        additionalProperties:
                          x-kubernetes-int-or-string: true
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"
                    description: Resources of the added containers. The default follows the pod's QoS class.
              dotnet:
                type: object
                properties:
                  image:
                    type: string
                    description: The image that holds the agent. The default is the operator's.
                  env:
                    type: array
                    items:
                      type: object
                      properties:
                        name:
                          type: string
                        value:
                          type: string
                        valueFrom:
                          type: object
                          properties:
                            configMapKeyRef:
                              type: object
                              properties:
                                key:
                                  type: string
                                name:
                                  type: string
                                optional:
                                  type: boolean
                              required:
                              - key
                            fieldRef:
                              type: object
                              properties:
                                apiVersion:
                                  type: string
                                fieldPath:
                                  type: string
                              required:
                              - fieldPath
                            fileKeyRef:
                              type: object
                              properties:
                                key:
                                  type: string
                                optional:
                                  type: boolean
                                path:
                                  type: string
                                volumeName:
                                  type: string
                              required:
                              - key
                              - path
                              - volumeName
                            resourceFieldRef:
                              type: object
                              properties:
                                containerName:
                                  type: string
                                divisor:
                                  x-kubernetes-int-or-string: true
                                  anyOf:
                                  - type: integer
                                  - type: string
                                  pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"
                                resource:
                                  type: string
                              required:
                              - resource
                            secretKeyRef:
                              type: object
                              properties:
                                key:
                                  type: string
                                name:
                                  type: string
                                optional:
                                  type: boolean
                              required:
                              - key
                      required:
                      - name
                    description: Variables for this language. The container's own win.
                  volumeClaimTemplate:
                    type: object
                    properties:
                      metadata:
                        type: object
                        properties:
                          annotations:
                            type: object
                            additionalProperties:
                              type: string
                          finalizers:
                            type: array
                            items:
                              type: string
                          labels:
                            type: object
                            additionalProperties:
                              type: string
                          name:
                            type: string
                          namespace:
                            type: string
                      spec:
                        type: object
                        properties:
                          accessModes:
                            type: array
                            items:
                              type: string
                          dataSource:
                            type: object
                            properties:
                              apiGroup:
                                type: string
                              kind:
                                type: string
                              name:
                                type: string
                            required:
                            - kind
                            - name
                          dataSourceRef:
                            type: object
                            properties:
                              apiGroup:
                                type: string
                              kind:
                                type: string
                              name:
                                type: string
                              namespace:
                                type: string
                            required:
                            - kind
                            - name
                          resources:
                            type: object
                            properties:
                              limits:
                                type: object
                                additionalProperties:
                                  x-kubernetes-int-or-string: true
                                  anyOf:
                                  - type: integer
                                  - type: string
                                  pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"
                              requests:
                                type: object
                                additionalProperties:
                                  x-kubernetes-int-or-string: true
                                  anyOf:
                                  - type: integer
                                  - type: string
                                  pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"
                          selector:
                            type: object
                            properties:
                              matchExpressions:
                                type: array
                                items:
                                  type: object
                                  properties:
                                    key:
                                      type: string
                                    operator:
                                      type: string
                                    values:
                                      type: array
                                      items:
                                        type: string
                                  required:
                                  - key
                                  - operator
                              matchLabels:
                                type: object
                                additionalProperties:
                                  type: string
                          storageClassName:
                            type: string
                          volumeAttributesClassName:
                            type: string
                          volumeMode:
                            type: string
                          volumeName:
                            type: string
                    required:
                    - spec
                    description: Keep the agent on an ephemeral claim instead of an emptyDir.
                  volumeLimitSize:
                    x-kubernetes-int-or-string: true
                    anyOf:
                    - type: integer
                    - type: string
                    pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"
                    description: Size limit of the emptyDir. The default is 200Mi.
                  resourceRequirements:
                    type: object
                    properties:
                      claims:
                        type: array
                        items:
                          type: object
                          properties:
                            name:
                              type: string
                            request:
                              type: string
                          required:
                          - name
                      limits:
                        type: object
                        additionalProperties:
                          x-kubernetes-int-or-string: true
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"
                      requests:
                        type: object
                        additionalProperties:
                          x-kubernetes-int-or-string: true
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"
                    description: Resources of the added containers. The default follows the pod's QoS class.
              go:
                type: object
                properties:
                  image:
                    type: string
                    description: The image that holds the agent. The default is the operator's.
                  env:
                    type: array
                    items:
                      type: object
                      properties:
                        name:
                          type: string
                        value:
                          type: string
                        valueFrom:
                          type: object
                          properties:
                            configMapKeyRef:
                              type: object
                              properties:
                                key:
                                  type: string
                                name:
                                  type: string
                                optional:
                                  type: boolean
                              required:
                              - key
                            fieldRef:
                              type: object
                              properties:
                                apiVersion:
                                  type: string
                                fieldPath:
                                  type: string
                              required:
                              - fieldPath
                            fileKeyRef:
                              type: object
                              properties:
                                key:
                                  type: string
                                optional:
                                  type: boolean
                                path:
                                  type: string
                                volumeName:
                                  type: string
                              required:
                              - key
                              - path
                              - volumeName
                            resourceFieldRef:
                              type: object
                              properties:
                                containerName:
                                  type: string
                                divisor:
                                  x-kubernetes-int-or-string: true
                                  anyOf:
                                  - type: integer
                                  - type: string
                                  pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"
                                resource:
                                  type: string
                              required:
                              - resource
                            secretKeyRef:
                              type: object
                              properties:
                                key:
                                  type: string
                                name:
                                  type: string
                                optional:
                                  type: boolean
                              required:
                              - key
                      required:
                      - name
                    description: Variables for this language. The container's own win.
                  volumeClaimTemplate:
                    type: object
                    properties:
                      metadata:
                        type: object
                        properties:
                          annotations:
                            type: object
                            additionalProperties:
                              type: string
                          finalizers:
                            type: array
                            items:
                              type: string
                          labels:
                            type: object
                            additionalProperties:
                              type: string
                          name:
                            type: string
                          namespace:
                            type: string
                      spec:
                        type: object
                        properties:
                          accessModes:
                            type: array
                            items:
                              type: string
                          dataSource:
                            type: object
                            properties:
                              apiGroup:
                                type: string
                              kind:
                                type: string
                              name:
                                type: string
                            required:
                            - kind
                            - name
                          dataSourceRef:
                            type: object
                            properties:
                              apiGroup:
                                type: string
                              kind:
                                type: string
                              name:
                                type: string
                              namespace:
                                type: string
                            required:
                            - kind
                            - name
                          resources:
                            type: object
                            properties:
                              limits:
                                type: object
                                additionalProperties:
                                  x-kubernetes-int-or-string: true
                                  anyOf:
                                  - type: integer
                                  - type: string
                                  pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"
                              requests:
                                type: object
                                additionalProperties:
                                  x-kubernetes-int-or-string: true
                                  anyOf:
                                  - type: integer
                                  - type: string
                                  pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"
                          selector:
                            type: object
                            properties:
                              matchExpressions:
                                type: array
                                items:
                                  type: object
                                  properties:
                                    key:
                                      type: string
                                    operator:
                                      type: string
                                    values:
                                      type: array
                                      items:
                                        type: string
                                  required:
                                  - key
                                  - operator
                              matchLabels:
                                type: object
                                additionalProperties:
                                  type: string
                          storageClassName:
                            type: string
                          volumeAttributesClassName:
                            type: string
                          volumeMode:
                            type: string
                          volumeName:
                            type: string
                    required:
                    - spec
                    description: Keep the agent on an ephemeral claim instead of an emptyDir.
                  volumeLimitSize:
                    x-kubernetes-int-or-string: true
                    anyOf:
                    - type: integer
                    - type: string
                    pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"
                    description: Size limit of the emptyDir. The default is 200Mi.
                  resourceRequirements:
                    type: object
                    properties:
                      claims:
                        type: array
                        items:
                          type: object
                          properties:
                            name:
                              type: string
                            request:
                              type: string
                          required:
                          - name
                      limits:
                        type: object
                        additionalProperties:
                          x-kubernetes-int-or-string: true
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"
                      requests:
                        type: object
                        additionalProperties:
                          x-kubernetes-int-or-string: true
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"
                    description: Resources of the added containers. The default follows the pod's QoS class.
                  securityContext:
                    type: object
                    properties:
                      allowPrivilegeEscalation:
                        type: boolean
                      appArmorProfile:
                        type: object
                        properties:
                          localhostProfile:
                            type: string
                          type:
                            type: string
                        required:
                        - type
                      capabilities:
                        type: object
                        properties:
                          add:
                            type: array
                            items:
                              type: string
                          drop:
                            type: array
                            items:
                              type: string
                      privileged:
                        type: boolean
                      procMount:
                        type: string
                      readOnlyRootFilesystem:
                        type: boolean
                      runAsGroup:
                        type: integer
                        format: int64
                      runAsNonRoot:
                        type: boolean
                      runAsUser:
                        type: integer
                        format: int64
                      seLinuxOptions:
                        type: object
                        properties:
                          level:
                            type: string
                          role:
                            type: string
                          type:
                            type: string
                          user:
                            type: string
                      seccompProfile:
                        type: object
                        properties:
                          localhostProfile:
                            type: string
                          type:
                            type: string
                        required:
                        - type
                      windowsOptions:
                        type: object
                        properties:
                          gmsaCredentialSpec:
                            type: string
                          gmsaCredentialSpecName:
                            type: string
                          hostProcess:
                            type: boolean
                          runAsUserName:
                            type: string
                    description: Security context of the agent. The default is privileged and root.
              apacheHttpd:
                type: object
                properties:
                  image:
                    type: string
                    description: The image that holds the agent. The default is the operator's.
                  env:
                    type: array
                    items:
                      type: object
                      properties:
                        name:
                          type: string
                        value:
                          type: string
                        valueFrom:
                          type: object
                          properties:
                            configMapKeyRef:
                              type: object
                              properties:
                                key:
                                  type: string
                                name:
                                  type: string
                                optional:
                                  type: boolean
                              required:
                              - key
                            fieldRef:
                              type: object
                              properties:
                                apiVersion:
                                  type: string
                                fieldPath:
                                  type: string
                              required:
                              - fieldPath
                            fileKeyRef:
                              type: object
                              properties:
                                key:
                                  type: string
                                optional:
                                  type: boolean
                                path:
                                  type: string
                                volumeName:
                                  type: string
                              required:
                              - key
                              - path
                              - volumeName
                            resourceFieldRef:
                              type: object
                              properties:
                                containerName:
                                  type: string
                                divisor:
                                  x-kubernetes-int-or-string: true
                                  anyOf:
                                  - type: integer
                                  - type: string
                                  pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"
                                resource:
                                  type: string
                              required:
                              - resource
                            secretKeyRef:
                              type: object
                              properties:
                                key:
                                  type: string
                                name:
                                  type: string
                                optional:
                                  type: boolean
                              required:
                              - key
                      required:
                      - name
                    description: Variables for this language. The container's own win.
                  volumeClaimTemplate:
                    type: object
                    properties:
                      metadata:
                        type: object
                        properties:
                          annotations:
                            type: object
                            additionalProperties:
                              type: string
                          finalizers:
                            type: array
                            items:
                              type: string
                          labels:
                            type: object
                            additionalProperties:
                              type: string
                          name:
                            type: string
                          namespace:
                            type: string
                      spec:
                        type: object
                        properties:
                          accessModes:
                            type: array
                            items:
                              type: string
                          dataSource:
                            type: object
                            properties:
                              apiGroup:
                                type: string
                              kind:
                                type: string
                              name:
                                type: string
                            required:
                            - kind
                            - name
                          dataSourceRef:
                            type: object
                            properties:
                              apiGroup:
                                type: string
                              kind:
                                type: string
                              name:
                                type: string
                              namespace:
                                type: string
                            required:
                            - kind
                            - name
                          resources:
                            type: object
                            properties:
                              limits:
                                type: object
                                additionalProperties:
                                  x-kubernetes-int-or-string: true
                                  anyOf:
                                  - type: integer
                                  - type: string
                                  pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"
                              requests:
                                type: object
                                additionalProperties:
                                  x-kubernetes-int-or-string: true
                                  anyOf:
                                  - type: integer
                                  - type: string
                                  pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"
                          selector:
                            type: object
                            properties:
                              matchExpressions:
                                type: array
                                items:
                                  type: object
                                  properties:
                                    key:
                                      type: string
                                    operator:
                                      type: string
                                    values:
                                      type: array
                                      items:
                                        type: string
                                  required:
                                  - key
                                  - operator
                              matchLabels:
                                type: object
                                additionalProperties:
                                  type: string
                          storageClassName:
                            type: string
                          volumeAttributesClassName:
                            type: string
                          volumeMode:
                            type: string
                          volumeName:
                            type: string
                    required:
                    - spec
                    description: Keep the agent on an ephemeral claim instead of an emptyDir.
                  volumeLimitSize:
                    x-kubernetes-int-or-string: true
                    anyOf:
                    - type: integer
                    - type: string
                    pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"
                    description: Size limit of the emptyDir. The default is 200Mi.
                  resourceRequirements:
                    type: object
                    properties:
                      claims:
                        type: array
                        items:
                          type: object
                          properties:
                            name:
                              type: string
                            request:
                              type: string
                          required:
                          - name
                      limits:
                        type: object
                        additionalProperties:
                          x-kubernetes-int-or-string: true
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"
                      requests:
                        type: object
                        additionalProperties:
                          x-kubernetes-int-or-string: true
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"
                    description: Resources of the added containers. The default follows the pod's QoS class.
                  attrs:
                    type: array
                    items:
                      type: object
                      properties:
                        name:
                          type: string
                        value:
                          type: string
                        valueFrom:
                          type: object
                          properties:
                            configMapKeyRef:
                              type: object
                              properties:
                                key:
                                  type: string
                                name:
                                  type: string
                                optional:
                                  type: boolean
                              required:
                              - key
                            fieldRef:
                              type: object
                              properties:
                                apiVersion:
                                  type: string
                                fieldPath:
                                  type: string
                              required:
                              - fieldPath
                            fileKeyRef:
                              type: object
                              properties:
                                key:
                                  type: string
                                optional:
                                  type: boolean
                                path:
                                  type: string
                                volumeName:
                                  type: string
                              required:
                              - key
                              - path
                              - volumeName
                            resourceFieldRef:
                              type: object
                              properties:
                                containerName:
                                  type: string
                                divisor:
                                  x-kubernetes-int-or-string: true
                                  anyOf:
                                  - type: integer
                                  - type: string
                                  pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"
                                resource:
                                  type: string
                              required:
                              - resource
                            secretKeyRef:
                              type: object
                              properties:
                                key:
                                  type: string
                                name:
                                  type: string
                                optional:
                                  type: boolean
                              required:
                              - key
                      required:
                      - name
                    description: Directives of the module, as name and value.
                  version:
                    type: string
                    description: 2.4, the default, or 2.2.
                  configPath:
                    type: string
                    description: The folder of httpd.conf. The default is /usr/local/apache2/conf.
                    maxLength: 256
                    pattern: ^[A-Za-z0-9._/-]*$
              nginx:
                type: object
                properties:
                  image:
                    type: string
                    description: The image that holds the agent. The default is the operator's.
                  env:
                    type: array
                    items:
                      type: object
                      properties:
                        name:
                          type: string
                        value:
                          type: string
                        valueFrom:
                          type: object
                          properties:
                            configMapKeyRef:
                              type: object
                              properties:
                                key:
                                  type: string
                                name:
                                  type: string
                                optional:
                                  type: boolean
                              required:
                              - key
                            fieldRef:
                              type: object
                              properties:
                                apiVersion:
                                  type: string
                                fieldPath:
                                  type: string
                              required:
                              - fieldPath
                            fileKeyRef:
                              type: object
                              properties:
                                key:
                                  type: string
                                optional:
                                  type: boolean
                                path:
                                  type: string
                                volumeName:
                                  type: string
                              required:
                              - key
                              - path
                              - volumeName
                            resourceFieldRef:
                              type: object
                              properties:
                                containerName:
                                  type: string
                                divisor:
                                  x-kubernetes-int-or-string: true
                                  anyOf:
                                  - type: integer
                                  - type: string
                                  pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"
                                resource:
                                  type: string
                              required:
                              - resource
                            secretKeyRef:
                              type: object
                              properties:
                                key:
                                  type: string
                                name:
                                  type: string
                                optional:
                                  type: boolean
                              required:
                              - key
                      required:
                      - name
                    description: Variables for this language. The container's own win.
                  volumeClaimTemplate:
                    type: object
                    properties:
                      metadata:
                        type: object
                        properties:
                          annotations:
                            type: object
                            additionalProperties:
                              type: string
                          finalizers:
                            type: array
                            items:
                              type: string
                          labels:
                            type: object
                            additionalProperties:
                              type: string
                          name:
                            type: string
                          namespace:
                            type: string
                      spec:
                        type: object
                        properties:
                          accessModes:
                            type: array
                            items:
                              type: string
                          dataSource:
                            type: object
                            properties:
                              apiGroup:
                                type: string
                              kind:
                                type: string
                              name:
                                type: string
                            required:
                            - kind
                            - name
                          dataSourceRef:
                            type: object
                            properties:
                              apiGroup:
                                type: string
                              kind:
                                type: string
                              name:
                                type: string
                              namespace:
                                type: string
                            required:
                            - kind
                            - name
                          resources:
                            type: object
                            properties:
                              limits:
                                type: object
                                additionalProperties:
                                  x-kubernetes-int-or-string: true
                                  anyOf:
                                  - type: integer
                                  - type: string
                                  pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"
                              requests:
                                type: object
                                additionalProperties:
                                  x-kubernetes-int-or-string: true
                                  anyOf:
                                  - type: integer
                                  - type: string
                                  pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"
                          selector:
                            type: object
                            properties:
                              matchExpressions:
                                type: array
                                items:
                                  type: object
                                  properties:
                                    key:
                                      type: string
                                    operator:
                                      type: string
                                    values:
                                      type: array
                                      items:
                                        type: string
                                  required:
                                  - key
                                  - operator
                              matchLabels:
                                type: object
                                additionalProperties:
                                  type: string
                          storageClassName:
                            type: string
                          volumeAttributesClassName:
                            type: string
                          volumeMode:
                            type: string
                          volumeName:
                            type: string
                    required:
                    - spec
                    description: Keep the agent on an ephemeral claim instead of an emptyDir.
                  volumeLimitSize:
                    x-kubernetes-int-or-string: true
                    anyOf:
                    - type: integer
                    - type: string
                    pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"
                    description: Size limit of the emptyDir. The default is 200Mi.
                  resourceRequirements:
                    type: object
                    properties:
                      claims:
                        type: array
                        items:
                          type: object
                          properties:
                            name:
                              type: string
                            request:
                              type: string
                          required:
                          - name
                      limits:
                        type: object
                        additionalProperties:
                          x-kubernetes-int-or-string: true
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"
                      requests:
                        type: object
                        additionalProperties:
                          x-kubernetes-int-or-string: true
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"
                    description: Resources of the added containers. The default follows the pod's QoS class.
                  attrs:
                    type: array
                    items:
                      type: object
                      properties:
                        name:
                          type: string
                        value:
                          type: string
                        valueFrom:
                          type: object
                          properties:
                            configMapKeyRef:
                              type: object
                              properties:
                                key:
                                  type: string
                                name:
                                  type: string
                                optional:
                                  type: boolean
                              required:
                              - key
                            fieldRef:
                              type: object
                              properties:
                                apiVersion:
                                  type: string
                                fieldPath:
                                  type: string
                              required:
                              - fieldPath
                            fileKeyRef:
                              type: object
                              properties:
                                key:
                                  type: string
                                optional:
                                  type: boolean
                                path:
                                  type: string
                                volumeName:
                                  type: string
                              required:
                              - key
                              - path
                              - volumeName
                            resourceFieldRef:
                              type: object
                              properties:
                                containerName:
                                  type: string
                                divisor:
                                  x-kubernetes-int-or-string: true
                                  anyOf:
                                  - type: integer
                                  - type: string
                                  pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"
                                resource:
                                  type: string
                              required:
                              - resource
                            secretKeyRef:
                              type: object
                              properties:
                                key:
                                  type: string
                                name:
                                  type: string
                                optional:
                                  type: boolean
                              required:
                              - key
                      required:
                      - name
                    description: Directives of the module, as name and value.
                  configFile:
                    type: string
                    description: The default is /etc/nginx/nginx.conf.
                    maxLength: 256
                    pattern: ^[A-Za-z0-9._/-]*$
            description: How to instrument the pods that refer to this resource.
          status:
            type: object
            properties:
              upgradeBlockedVersions:
                type: object
                additionalProperties:
                  type: string
                description: Written by the OpenTelemetry Operator only.
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: opentelemetrycollectors.opentelemetry.io
  labels:
    app.kubernetes.io/name: binnacle
spec:
  group: opentelemetry.io
  names:
    kind: OpenTelemetryCollector
    listKind: OpenTelemetryCollectorList
    plural: opentelemetrycollectors
    singular: opentelemetrycollector
    shortNames:
    - otelcol
    - otelcols
  scope: Namespaced
  versions:
  - name: v1alpha1
    served: true
    storage: false
    additionalPrinterColumns:
    - name: Mode
      type: string
      jsonPath: .spec.mode
    - name: Version
      type: string
      jsonPath: .status.version
    - name: Ready
      type: string
      jsonPath: .status.scale.statusReplicas
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    - name: Image
      type: string
      jsonPath: .status.image
    - name: Management
      type: string
      jsonPath: .spec.managementState
    - name: Pods
      type: string
      jsonPath: .status.availability.reason
    - name: Reconciled
      type: string
      jsonPath: .status.conditions[0].status
    subresources:
      status: {}
      scale:
        specReplicasPath: .spec.replicas
        statusReplicasPath: .status.scale.replicas
        labelSelectorPath: .status.scale.selector
    schema:
      openAPIV3Schema:
        type: object
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            type: object
            properties:
              managementState:
                type: string
                description: With unmanaged, the operator leaves this resource's objects as they are.
                enum:
                - managed
                - unmanaged
                default: managed
              image:
                type: string
                description: The default is the operator's.
              imagePullPolicy:
                type: string
              args:
                type: object
                additionalProperties:
                  type: string
                description: Each becomes --key=value.
              env:
                type: array
                items:
                  type: object
                  properties:
                    name:
                      type: string
                    value:
                      type: string
                    valueFrom:
                      type: object
                      properties:
                        configMapKeyRef:
                          type: object
                          properties:
                            key:
                              type: string
                            name:
                              type: string
                            optional:
                              type: boolean
                          required:
                          - key
                        fieldRef:
                          type: object
                          properties:
                            apiVersion:
                              type: string
                            fieldPath:
                              type: string
                          required:
                          - fieldPath
                        fileKeyRef:
                          type: object
                          properties:
                            key:
                              type: string
                            optional:
                              type: boolean
                            path:
                              type: string
                            volumeName:
                              type: string
                          required:
                          - key
                          - path
                          - volumeName
                        resourceFieldRef:
                          type: object
                          properties:
                            containerName:
                              type: string
                            divisor:
                              x-kubernetes-int-or-string: true
                              anyOf:
                              - type: integer
                              - type: string
                              pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"
                            resource:
                              type: string
                          required:
                          - resource
                        secretKeyRef:
                          type: object
                          properties:
                            key:
                              type: string
                            name:
                              type: string
                            optional:
                              type: boolean
                          required:
                          - key
                  required:
                  - name
              envFrom:
                type: array
                items:
                  type: object
                  properties:
                    configMapRef:
                      type: object
                      properties:
                        name:
                          type: string
                        optional:
                          type: boolean
                    prefix:
                      type: string
                    secretRef:
                      type: object
                      properties:
                        name:
                          type: string
                        optional:
                          type: boolean
              ports:
                type: array
                items:
                  type: object
                  properties:
                    name:
                      type: string
                    port:
                      type: integer
                      format: int32
                    protocol:
                      type: string
                      default: TCP
                    appProtocol:
                      type: string
                    targetPort:
                      x-kubernetes-int-or-string: true
                    nodePort:
                      type: integer
                      format: int32
                    hostPort:
                      type: integer
                      format: int32
                      minimum: 0
                      maximum: 65535
                  required:
                  - port
                description: Ports besides the inferred ones, which they replace when the number is the same.
              replicas:
                type: integer
                format: int32
                default: 1
              resources:
                type: object
                properties:
                  claims:
                    type: array
                    items:
                      type: object
                      properties:
                        name:
                          type: string
                        request:
                          type: string
                      required:
                      - name
                  limits:
                    type: object
                    additionalProperties:
                      x-kubernetes-int-or-string: true
                      anyOf:
                      - type: integer
                      - type: string
                      pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"
                  requests:
                    type: object
                    additionalProperties:
                      x-kubernetes-int-or-string: true
                      anyOf:
                      - type: integer
                      - type: string
                      pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"
              serviceAccount:
                type: string
                description: An existing account to use. Without one, an account is created.
              volumes:
                type: array
                items:
                  type: object
                  properties:
                    awsElasticBlockStore:
                      type: object
                      properties:
                        fsType:
                          type: string
                        partition:
                          type: integer
                          format: int32
                        readOnly:
                          type: boolean
                        volumeID:
                          type: string
                      required:
                      - volumeID
                    azureDisk:
                      type: object
                      properties:
                        cachingMode:
                          type: string
                        diskName:
                          type: string
                        diskURI:
                          type: string
                        fsType:
                          type: string
                        kind:
                          type: string
                        readOnly:
                          type: boolean
                      required:
                      - diskName
                      - diskURI
                    azureFile:
                      type: object
                      properties:
                        readOnly:
                          type: boolean
                        secretName:
                          type: string
                        shareName:
                          type: string
                      required:
                      - secretName
                      - shareName
                    cephfs:
                      type: object
                      properties:
                        monitors:
                          type: array
                          items:
                            type: string
                        path:
                          type: string
                        readOnly:
                          type: boolean
                        secretFile:
                          type: string
                        secretRef:
                          type: object
                          properties:
                            name:
                              type: string
                        user:
                          type: string
                      required:
                      - monitors
                    cinder:
                      type: object
                      properties:
                        fsType:
                          type: string
                        readOnly:
                          type: boolean
                        secretRef:
                          type: object
                          properties:
                            name:
                              type: string
                        volumeID:
                          type: string
                      required:
                      - volumeID
                    configMap:
                      type: object
                      properties:
                        defaultMode:
                          type: integer
                          format: int32
                        defaultUser:
                          type: integer
                          format: int64
                        items:
                          type: array
                          items:
                            type: object
                            properties:
                              key:
                                type: string
                              mode:
                                type: integer
                                format: int32
                              path:
                                type: string
                              user:
                                type: integer
                                format: int64
                            required:
                            - key
                            - path
                        name:
                          type: string
                        optional:
                          type: boolean
                    csi:
                      type: object
                      properties:
                        driver:
                          type: string
                        fsType:
                          type: string
                        nodePublishSecretRef:
                          type: object
                          properties:
                            name:
                              type: string
                        readOnly:
                          type: boolean
                        volumeAttributes:
                          type: object
                          additionalProperties:
                            type: string
                      required:
                      - driver
                    downwardAPI:
                      type: object
                      properties:
                        defaultMode:
                          type: integer
                          format: int32
                        defaultUser:
                          type: integer
                          format: int64
                        items:
                          type: array
                          items:
                            type: object
                            properties:
                              fieldRef:
                                type: object
                                properties:
                                  apiVersion:
                                    type: string
                                  fieldPath:
                                    type: string
                                required:
                                - fieldPath
                              mode:
                                type: integer
                                format: int32
                              path:
                                type: string
                              resourceFieldRef:
                                type: object
                                properties:
                                  containerName:
                                    type: string
                                  divisor:
                                    x-kubernetes-int-or-string: true
                                    anyOf:
                                    - type: integer
                                    - type: string
                                    pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"
                                  resource:
                                    type: string
                                required:
                                - resource
                              user:
                                type: integer
                                format: int64
                            required:
                            - path
                    emptyDir:
                      type: object
                      properties:
                        medium:
                          type: string
                        mode:
                          type: integer
                          format: int32
                        sizeLimit:
                          x-kubernetes-int-or-string: true
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"
                    ephemeral:
                      type: object
                      properties:
                        volumeClaimTemplate:
                          type: object
                          properties:
                            metadata:
                              type: object
                              properties:
                                annotations:
                                  type: object
                                  additionalProperties:
                                    type: string
                                finalizers:
                                  type: array
                                  items:
                                    type: string
                                labels:
                                  type: object
                                  additionalProperties:
                                    type: string
                                name:
                                  type: string
                                namespace:
                                  type: string
                            spec:
                              type: object
                              properties:
                                accessModes:
                                  type: array
                                  items:
                                    type: string
                                dataSource:
                                  type: object
                                  properties:
                                    apiGroup:
                                      type: string
                                    kind:
                                      type: string
                                    name:
                                      type: string
                                  required:
                                  - kind
                                  - name
                                dataSourceRef:
                                  type: object
                                  properties:
                                    apiGroup:
                                      type: string
                                    kind:
                                      type: string
                                    name:
                                      type: string
                                    namespace:
                                      type: string
                                  required:
                                  - kind
                                  - name
                                resources:
                                  type: object
                                  properties:
                                    limits:
                                      type: object
                                      additionalProperties:
                                        x-kubernetes-int-or-string: true
                                        anyOf:
                                        - type: integer
                                        - type: string
                                        pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"
                                    requests:
                                      type: object
                                      additionalProperties:
                                        x-kubernetes-int-or-string: true
                                        anyOf:
                                        - type: integer
                                        - type: string
                                        pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"
                                selector:
                                  type: object
                                  properties:
                                    matchExpressions:
                                      type: array
                                      items:
                                        type: object
                                        properties:
                                          key:
                                            type: string
                                          operator:
                                            type: string
                                          values:
                                            type: array
                                            items:
                                              type: string
                                        required:
                                        - key
                                        - operator
                                    matchLabels:
                                      type: object
                                      additionalProperties:
                                        type: string
                                storageClassName:
                                  type: string
                                volumeAttributesClassName:
                                  type: string
                                volumeMode:
                                  type: string
                                volumeName:
                                  type: string
                          required:
                          - spec
                    fc:
                      type: object
                      properties:
                        fsType:
                          type: string
                        lun:
                          type: integer
                          format: int32
                        readOnly:
                          type: boolean
                        targetWWNs:
                          type: array
                          items:
                            type: string
                        wwids:
                          type: array
                          items:
                            type: string
                    flexVolume:
                      type: object
                      properties:
                        driver:
                          type: string
                        fsType:
                          type: string
                        options:
                          type: object
                          additionalProperties:
                            type: string
                        readOnly:
                          type: boolean
                        secretRef:
                          type: object
                          properties:
                            name:
                              type: string
                      required:
                      - driver
                    flocker:
                      type: object
                      properties:
                        datasetName:
                          type: string
                        datasetUUID:
                          type: string
                    gcePersistentDisk:
                      type: object
                      properties:
                        fsType:
                          type: string
                        partition:
                          type: integer
                          format: int32
                        pdName:
                          type: string
                        readOnly:
                          type: boolean
                      required:
                      - pdName
                    gitRepo:
                      type: object
                      properties:
                        directory:
                          type: string
                        repository:
                          type: string
                        revision:
                          type: string
                      required:
                      - repository
                    glusterfs:
                      type: object
                      properties:
                        endpoints:
                          type: string
                        path:
                          type: string
                        readOnly:
                          type: boolean
                      required:
                      - endpoints
                      - path
                    hostPath:
                      type: object
                      properties:
                        path:
                          type: string
                        type:
                          type: string
                      required:
                      - path
                    image:
                      type: object
                      properties:
                        pullPolicy:
                          type: string
                        reference:
                          type: string
                    iscsi:
                      type: object
                      properties:
                        chapAuthDiscovery:
                          type: boolean
                        chapAuthSession:
                          type: boolean
                        fsType:
                          type: string
                        initiatorName:
                          type: string
                        iqn:
                          type: string
                        iscsiInterface:
                          type: string
                        lun:
                          type: integer
                          format: int32
                        portals:
                          type: array
                          items:
                            type: string
                        readOnly:
                          type: boolean
                        secretRef:
                          type: object
                          properties:
                            name:
                              type: string
                        targetPortal:
                          type: string
                      required:
                      - iqn
                      - lun
                      - targetPortal
                    name:
                      type: string
                    nfs:
                      type: object
                      properties:
                        path:
                          type: string
                        readOnly:
                          type: boolean
                        server:
                          type: string
                      required:
                      - path
                      - server
                    persistentVolumeClaim:
                      type: object
                      properties:
                        claimName:
                          type: string
                        readOnly:
                          type: boolean
                      required:
                      - claimName
                    photonPersistentDisk:
                      type: object
                      properties:
                        fsType:
                          type: string
                        pdID:
                          type: string
                      required:
                      - pdID
                    portworxVolume:
                      type: object
                      properties:
                        fsType:
                          type: string
                        readOnly:
                          type: boolean
                        volumeID:
                          type: string
                      required:
                      - volumeID
                    projected:
                      type: object
                      properties:
                        defaultMode:
                          type: integer
                          format: int32
                        defaultUser:
                          type: integer
                          format: int64
                        sources:
                          type: array
                          items:
                            type: object
                            properties:
                              clusterTrustBundle:
                                type: object
                                properties:
                                  labelSelector:
                                    type: object
                                    properties:
                                      matchExpressions:
                                        type: array
                                        items:
                                          type: object
                                          properties:
                                            key:
                                              type: string
                                            operator:
                                              type: string
                                            values:
                                              type: array
                                              items:
                                                type: string
                                          required:
                                          - key
                                          - operator
                                      matchLabels:
                                        type: object
                                        additionalProperties:
                                          type: string
                                  name:
                                    type: string
                                  optional:
                                    type: boolean
                                  path:
                                    type: string
                                  signerName:
                                    type: string
                                  user:
                                    type: integer
                                    format: int64
                                required:
                                - path
                              configMap:
                                type: object
                                properties:
                                  items:
                                    type: array
                                    items:
                                      type: object
                                      properties:
                                        key:
                                          type: string
                                        mode:
                                          type: integer
                                          format: int32
                                        path:
                                          type: string
                                        user:
                                          type: integer
                                          format: int64
                                      required:
                                      - key
                                      - path
                                  name:
                                    type: string
                                  optional:
                                    type: boolean
                              downwardAPI:
                                type: object
                                properties:
                                  items:
                                    type: array
                                    items:
                                      type: object
                                      properties:
                                        fieldRef:
                                          type: object
                                          properties:
                                            apiVersion:
                                              type: string
                                            fieldPath:
                                              type: string
                                          required:
                                          - fieldPath
                                        mode:
                                          type: integer
                                          format: int32
                                        path:
                                          type: string
                                        resourceFieldRef:
                                          type: object
                                          properties:
                                            containerName:
                                              type: string
                                            divisor:
                                              x-kubernetes-int-or-string: true
                                              anyOf:
                                              - type: integer
                                              - type: string
                                              pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"
                                            resource:
                                              type: string
                                          required:
                                          - resource
                                        user:
                                          type: integer
                                          format: int64
                                      required:
                                      - path
                              podCertificate:
                                type: object
                                properties:
                                  certificateChainPath:
                                    type: string
                                  credentialBundlePath:
                                    type: string
                                  keyPath:
                                    type: string
                                  keyType:
                                    type: string
                                  maxExpirationSeconds:
                                    type: integer
                                    format: int32
                                  signerName:
                                    type: string
                                  user:
                                    type: integer
                                    format: int64
                                  userAnnotations:
                                    type: object
                                    additionalProperties:
                                      type: string
                                required:
                                - keyType
                                - signerName
                              secret:
                                type: object
                                properties:
                                  items:
                                    type: array
                                    items:
                                      type: object
                                      properties:
                                        key:
                                          type: string
                                        mode:
                                          type: integer
                                          format: int32
                                        path:
                                          type: string
                                        user:
                                          type: integer
                                          format: int64
                                      required:
                                      - key
                                      - path
                                  name:
                                    type: string
                                  optional:
                                    type: boolean
                              serviceAccountToken:
                                type: object
                                properties:
                                  audience:
                                    type: string
                                  expirationSeconds:
                                    type: integer
                                    format: int64
                                  path:
                                    type: string
                                  user:
                                    type: integer
                                    format: int64
                                required:
                                - path
                    quobyte:
                      type: object
                      properties:
                        group:
                          type: string
                        readOnly:
                          type: boolean
                        registry:
                          type: string
                        tenant:
                          type: string
                        user:
                          type: string
                        volume:
                          type: string
                      required:
                      - registry
                      - volume
                    rbd:
                      type: object
                      properties:
                        fsType:
                          type: string
                        image:
                          type: string
                        keyring:
                          type: string
                        monitors:
                          type: array
                          items:
                            type: string
                        pool:
                          type: string
                        readOnly:
                          type: boolean
                        secretRef:
                          type: object
                          properties:
                            name:
                              type: string
                        user:
                          type: string
                      required:
                      - image
                      - monitors
                    scaleIO:
                      type: object
                      properties:
                        fsType:
                          type: string
                        gateway:
                          type: string
                        protectionDomain:
                          type: string
                        readOnly:
                          type: boolean
                        secretRef:
                          type: object
                          properties:
                            name:
                              type: string
                        sslEnabled:
                          type: boolean
                        storageMode:
                          type: string
                        storagePool:
                          type: string
                        system:
                          type: string
                        volumeName:
                          type: string
                      required:
                      - gateway
                      - secretRef
                      - system
                    secret:
                      type: object
                      properties:
                        defaultMode:
                          type: integer
                          format: int32
                        defaultUser:
                          type: integer
                          format: int64
                        items:
                          type: array
                          items:
                            type: object
                            properties:
                              key:
                                type: string
                              mode:
                                type: integer
                                format: int32
                              path:
                                type: string
                              user:
                                type: integer
                                format: int64
                            required:
                            - key
                            - path
                        optional:
                          type: boolean
                        secretName:
                          type: string
                    storageos:
                      type: object
                      properties:
                        fsType:
                          type: string
                        readOnly:
                          type: boolean
                        secretRef:
                          type: object
                          properties:
                            name:
                              type: string
                        volumeName:
                          type: string
                        volumeNamespace:
                          type: string
                    vsphereVolume:
                      type: object
                      properties:
                        fsType:
                          type: string
                        storagePolicyID:
                          type: string
                        storagePolicyName:
                          type: string
                        volumePath:
                          type: string
                      required:
                      - volumePath
                  required:
                  - name
              volumeMounts:
                type: array
                items:
                  type: object
                  properties:
                    bindMountOptions:
                      type: array
                      items:
                        type: string
                    mountPath:
                      type: string
                    mountPropagation:
                      type: string
                    name:
                      type: string
                    readOnly:
                      type: boolean
                    recursiveReadOnly:
                      type: string
                    subPath:
                      type: string
                    subPathExpr:
                      type: string
                  required:
                  - mountPath
                  - name
              initContainers:
                type: array
                items:
                  type: object
                  properties:
                    args:
                      type: array
                      items:
                        type: string
                    command:
                      type: array
                      items:
                        type: string
                    env:
                      type: array
                      items:
                        type: object
                        properties:
                          name:
                            type: string
                          value:
                            type: string
                          valueFrom:
                            type: object
                            properties:
                              configMapKeyRef:
                                type: object
                                properties:
                                  key:
                                    type: string
                                  name:
                                    type: string
                                  optional:
                                    type: boolean
                                required:
                                - key
                              fieldRef:
                                type: object
                                properties:
                                  apiVersion:
                                    type: string
                                  fieldPath:
                                    type: string
                                required:
                                - fieldPath
                              fileKeyRef:
                                type: object
                                properties:
                                  key:
                                    type: string
                                  optional:
                                    type: boolean
                                  path:
                                    type: string
                                  volumeName:
                                    type: string
                                required:
                                - key
                                - path
                                - volumeName
                              resourceFieldRef:
                                type: object
                                properties:
                                  containerName:
                                    type: string
                                  divisor:
                                    x-kubernetes-int-or-string: true
                                    anyOf:
                                    - type: integer
                                    - type: string
                                    pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"
                                  resource:
                                    type: string
                                required:
                                - resource
                              secretKeyRef:
                                type: object
                                properties:
                                  key:
                                    type: string
                                  name:
                                    type: string
                                  optional:
                                    type: boolean
                                required:
                                - key
                        required:
                        - name
                    envFrom:
                      type: array
                      items:
                        type: object
                        properties:
                          configMapRef:
                            type: object
                            properties:
                              name:
                                type: string
                              optional:
                                type: boolean
                          prefix:
                            type: string
                          secretRef:
                            type: object
                            properties:
                              name:
                                type: string
                              optional:
                                type: boolean
                    image:
                      type: string
                    imagePullPolicy:
                      type: string
                    lifecycle:
                      type: object
                      properties:
                        postStart:
                          type: object
                          properties:
                            exec:
                              type: object
                              properties:
                                command:
                                  type: array
                                  items:
                                    type: string
                            httpGet:
                              type: object
                              properties:
                                host:
                                  type: string
                                httpHeaders:
                                  type: array
                                  items:
                                    type: object
                                    properties:
                                      name:
                                        type: string
                                      value:
                                        type: string
                                    required:
                                    - name
                                    - value
                                path:
                                  type: string
                                port:
                                  x-kubernetes-int-or-string: true
                                protocol:
                                  type: string
                                scheme:
                                  type: string
                              required:
                              - port
                            sleep:
                              type: object
                              properties:
                                seconds:
                                  type: integer
                                  format: int64
                              required:
                              - seconds
                            tcpSocket:
                              type: object
                              properties:
                                host:
                                  type: string
                                port:
                                  x-kubernetes-int-or-string: true
                              required:
                              - port
                        preStop:
                          type: object
                          properties:
                            exec:
                              type: object
                              properties:
                                command:
                                  type: array
                                  items:
                                    type: string
                            httpGet:
                              type: object
                              properties:
                                host:
                                  type: string
                                httpHeaders:
                                  type: array
                                  items:
                                    type: object
                                    properties:
                                      name:
                                        type: string
                                      value:
                                        type: string
                                    required:
                                    - name
                                    - value
                                path:
                                  type: string
                                port:
                                  x-kubernetes-int-or-string: true
                                protocol:
                                  type: string
                                scheme:
                                  type: string
                              required:
                              - port
                            sleep:
                              type: object
                              properties:
                                seconds:
                                  type: integer
                                  format: int64
                              required:
                              - seconds
                            tcpSocket:
                              type: object
                              properties:
                                host:
                                  type: string
                                port:
                                  x-kubernetes-int-or-string: true
                              required:
                              - port
                        stopSignal:
                          type: string
                    livenessProbe:
                      type: object
                      properties:
                        exec:
                          type: object
                          properties:
                            command:
                              type: array
                              items:
                                type: string
                        failureThreshold:
                          type: integer
                          format: int32
                        grpc:
                          type: object
                          properties:
                            mode:
                              type: string
                            port:
                              type: integer
                              format: int32
                            service:
                              type: string
                          required:
                          - port
                        httpGet:
                          type: object
                          properties:
                            host:
                              type: string
                            httpHeaders:
                              type: array
                              items:
                                type: object
                                properties:
                                  name:
                                    type: string
                                  value:
                                    type: string
                                required:
                                - name
                                - value
                            path:
                              type: string
                            port:
                              x-kubernetes-int-or-string: true
                            protocol:
                              type: string
                            scheme:
                              type: string
                          required:
                          - port
                        initialDelaySeconds:
                          type: integer
                          format: int32
                        periodSeconds:
                          type: integer
                          format: int32
                        successThreshold:
                          type: integer
                          format: int32
                        tcpSocket:
                          type: object
                          properties:
                            host:
                              type: string
                            port:
                              x-kubernetes-int-or-string: true
                          required:
                          - port
                        terminationGracePeriodSeconds:
                          type: integer
                          format: int64
                        timeoutSeconds:
                          type: integer
                          format: int32
                    name:
                      type: string
                    ports:
                      type: array
                      items:
                        type: object
                        properties:
                          containerPort:
                            type: integer
                            format: int32
                          hostIP:
                            type: string
                          hostPort:
                            type: integer
                            format: int32
                          name:
                            type: string
                          protocol:
                            type: string
                        required:
                        - containerPort
                    readinessProbe:
                      type: object
                      properties:
                        exec:
                          type: object
                          properties:
                            command:
                              type: array
                              items:
                                type: string
                        failureThreshold:
                          type: integer
                          format: int32
                        grpc:
                          type: object
                          properties:
                            mode:
                              type: string
                            port:
                              type: integer
                              format: int32
                            service:
                              type: string
                          required:
                          - port
                        httpGet:
                          type: object
                          properties:
                            host:
                              type: string
                            httpHeaders:
                              type: array
                              items:
                                type: object
                                properties:
                                  name:
                                    type: string
                                  value:
                                    type: string
                                required:
                                - name
                                - value
                            path:
                              type: string
                            port:
                              x-kubernetes-int-or-string: true
                            protocol:
                              type: string
                            scheme:
                              type: string
                          required:
                          - port
                        initialDelaySeconds:
                          type: integer
                          format: int32
                        periodSeconds:
                          type: integer
                          format: int32
                        successThreshold:
                          type: integer
                          format: int32
                        tcpSocket:
                          type: object
                          properties:
                            host:
                              type: string
                            port:
                              x-kubernetes-int-or-string: true
                          required:
                          - port
                        terminationGracePeriodSeconds:
                          type: integer
                          format: int64
                        timeoutSeconds:
                          type: integer
                          format: int32
                    resizePolicy:
                      type: array
                      items:
                        type: object
                        properties:
                          resourceName:
                            type: string
                          restartPolicy:
                            type: string
                        required:
                        - resourceName
                        - restartPolicy
                    resources:
                      type: object
                      properties:
                        claims:
                          type: array
                          items:
                            type: object
                            properties:
                              name:
                                type: string
                              request:
                                type: string
                            required:
                            - name
                        limits:
                          type: object
                          additionalProperties:
                            x-kubernetes-int-or-string: true
                            anyOf:
                            - type: integer
                            - type: string
                            pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"
                        requests:
                          type: object
                          additionalProperties:
                            x-kubernetes-int-or-string: true
                            anyOf:
                            - type: integer
                            - type: string
                            pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"
                    restartPolicy:
                      type: string
                    restartPolicyRules:
                      type: array
                      items:
                        type: object
                        properties:
                          action:
                            type: string
                          exitCodes:
                            type: object
                            properties:
                              operator:
                                type: string
                              values:
                                type: array
                                items:
                                  type: integer
                                  format: int32
                            required:
                            - operator
                        required:
                        - action
                    securityContext:
                      type: object
                      properties:
                        allowPrivilegeEscalation:
                          type: boolean
                        appArmorProfile:
                          type: object
                          properties:
                            localhostProfile:
                              type: string
                            type:
                              type: string
                          required:
                          - type
                        capabilities:
                          type: object
                          properties:
                            add:
                              type: array
                              items:
                                type: string
                            drop:
                              type: array
                              items:
                                type: string
                        privileged:
                          type: boolean
                        procMount:
                          type: string
                        readOnlyRootFilesystem:
                          type: boolean
                        runAsGroup:
                          type: integer
                          format: int64
                        runAsNonRoot:
                          type: boolean
                        runAsUser:
                          type: integer
                          format: int64
                        seLinuxOptions:
                          type: object
                          properties:
                            level:
                              type: string
                            role:
                              type: string
                            type:
                              type: string
                            user:
                              type: string
                        seccompProfile:
                          type: object
                          properties:
                            localhostProfile:
                              type: string
                            type:
                              type: string
                          required:
                          - type
                        windowsOptions:
                          type: object
                          properties:
                            gmsaCredentialSpec:
                              type: string
                            gmsaCredentialSpecName:
                              type: string
                            hostProcess:
                              type: boolean
                            runAsUserName:
                              type: string
                    startupProbe:
                      type: object
                      properties:
                        exec:
                          type: object
                          properties:
                            command:
                              type: array
                              items:
                                type: string
                        failureThreshold:
                          type: integer
                          format: int32
                        grpc:
                          type: object
                          properties:
                            mode:
                              type: string
                            port:
                              type: integer
                              format: int32
                            service:
                              type: string
                          required:
                          - port
                        httpGet:
                          type: object
                          properties:
                            host:
                              type: string
                            httpHeaders:
                              type: array
                              items:
                                type: object
                                properties:
                                  name:
                                    type: string
                                  value:
                                    type: string
                                required:
                                - name
                                - value
                            path:
                              type: string
                            port:
                              x-kubernetes-int-or-string: true
                            protocol:
                              type: string
                            scheme:
                              type: string
                          required:
                          - port
                        initialDelaySeconds:
                          type: integer
                          format: int32
                        periodSeconds:
                          type: integer
                          format: int32
                        successThreshold:
                          type: integer
                          format: int32
                        tcpSocket:
                          type: object
                          properties:
                            host:
                              type: string
                            port:
                              x-kubernetes-int-or-string: true
                          required:
                          - port
                        terminationGracePeriodSeconds:
                          type: integer
                          format: int64
                        timeoutSeconds:
                          type: integer
                          format: int32
                    stdin:
                      type: boolean
                    stdinOnce:
                      type: boolean
                    terminationMessagePath:
                      type: string
                    terminationMessagePolicy:
                      type: string
                    tty:
                      type: boolean
                    volumeDevices:
                      type: array
                      items:
                        type: object
                        properties:
                          devicePath:
                            type: string
                          name:
                            type: string
                        required:
                        - devicePath
                        - name
                    volumeMounts:
                      type: array
                      items:
                        type: object
                        properties:
                          bindMountOptions:
                            type: array
                            items:
                              type: string
                          mountPath:
                            type: string
                          mountPropagation:
                            type: string
                          name:
                            type: string
                          readOnly:
                            type: boolean
                          recursiveReadOnly:
                            type: string
                          subPath:
                            type: string
                          subPathExpr:
                            type: string
                        required:
                        - mountPath
                        - name
                    workingDir:
                      type: string
                  required:
                  - name
              additionalContainers:
                type: array
                items:
                  type: object
                  properties:
                    args:
                      type: array
                      items:
                        type: string
                    command:
                      type: array
                      items:
                        type: string
                    env:
                      type: array
                      items:
                        type: object
                        properties:
                          name:
                            type: string
                          value:
                            type: string
                          valueFrom:
                            type: object
                            properties:
                              configMapKeyRef:
                                type: object
                                properties:
                                  key:
                                    type: string
                                  name:
                                    type: string
                                  optional:
                                    type: boolean
                                required:
                                - key
                              fieldRef:
                                type: object
                                properties:
                                  apiVersion:
                                    type: string
                                  fieldPath:
                                    type: string
                                required:
                                - fieldPath
                              fileKeyRef:
                                type: object
                                properties:
                                  key:
                                    type: string
                                  optional:
                                    type: boolean
                                  path:
                                    type: string
                                  volumeName:
                                    type: string
                                required:
                                - key
                                - path
                                - volumeName
                              resourceFieldRef:
                                type: object
                                properties:
                                  containerName:
                                    type: string
                                  divisor:
                                    x-kubernetes-int-or-string: true
                                    anyOf:
                                    - type: integer
                                    - type: string
                                    pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"
                                  resource:
                                    type: string
                                required:
                                - resource
                              secretKeyRef:
                                type: object
                                properties:
                                  key:
                                    type: string
                                  name:
                                    type: string
                                  optional:
                                    type: boolean
                                required:
                                - key
                        required:
                        - name
                    envFrom:
                      type: array
                      items:
                        type: object
                        properties:
                          configMapRef:
                            type: object
                            properties:
                              name:
                                type: string
                              optional:
                                type: boolean
                          prefix:
                            type: string
                          secretRef:
                            type: object
                            properties:
                              name:
                                type: string
                              optional:
                                type: boolean
                    image:
                      type: string
                    imagePullPolicy:
                      type: string
                    lifecycle:
                      type: object
                      properties:
                        postStart:
                          type: object
                          properties:
                            exec:
                              type: object
                              properties:
                                command:
                                  type: array
                                  items:
                                    type: string
                            httpGet:
                              type: object
                              properties:
                                host:
                                  type: string
                                httpHeaders:
                                  type: array
                                  items:
                                    type: object
                                    properties:
                                      name:
                                        type: string
                                      value:
                                        type: string
                                    required:
                                    - name
                                    - value
                                path:
                                  type: string
                                port:
                                  x-kubernetes-int-or-string: true
                                protocol:
                                  type: string
                                scheme:
                                  type: string
                              required:
                              - port
                            sleep:
                              type: object
                              properties:
                                seconds:
                                  type: integer
                                  format: int64
                              required:
                              - seconds
                            tcpSocket:
                              type: object
                              properties:
                                host:
                                  type: string
                                port:
                                  x-kubernetes-int-or-string: true
                              required:
                              - port
                        preStop:
                          type: object
                          properties:
                            exec:
                              type: object
                              properties:
                                command:
                                  type: array
                                  items:
                                    type: string
                            httpGet:
                              type: object
                              properties:
                                host:
                                  type: string
                                httpHeaders:
                                  type: array
                                  items:
                                    type: object
                                    properties:
                                      name:
                                        type: string
                                      value:
                                        type: string
                                    required:
                                    - name
                                    - value
                                path:
                                  type: string
                                port:
                                  x-kubernetes-int-or-string: true
                                protocol:
                                  type: string
                                scheme:
                                  type: string
                              required:
                              - port
                            sleep:
                              type: object
                              properties:
                                seconds:
                                  type: integer
                                  format: int64
                              required:
                              - seconds
                            tcpSocket:
                              type: object
                              properties:
                                host:
                                  type: string
                                port:
                                  x-kubernetes-int-or-string: true
                              required:
                              - port
                        stopSignal:
                          type: string
                    livenessProbe:
                      type: object
                      properties:
                        exec:
                          type: object
                          properties:
                            command:
                              type: array
                              items:
                                type: string
                        failureThreshold:
                          type: integer
                          format: int32
                        grpc:
                          type: object
                          properties:
                            mode:
                              type: string
                            port:
                              type: integer
                              format: int32
                            service:
                              type: string
                          required:
                          - port
                        httpGet:
                          type: object
                          properties:
                            host:
                              type: string
                            httpHeaders:
                              type: array
                              items:
                                type: object
                                properties:
                                  name:
                                    type: string
                                  value:
                                    type: string
                                required:
                                - name
                                - value
                            path:
                              type: string
                            port:
                              x-kubernetes-int-or-string: true
                            protocol:
                              type: string
                            scheme:
                              type: string
                          required:
                          - port
                        initialDelaySeconds:
                          type: integer
                          format: int32
                        periodSeconds:
                          type: integer
                          format: int32
                        successThreshold:
                          type: integer
                          format: int32
                        tcpSocket:
                          type: object
                          properties:
                            host:
                              type: string
                            port:
                              x-kubernetes-int-or-string: true
                          required:
                          - port
                        terminationGracePeriodSeconds:
                          type: integer
                          format: int64
                        timeoutSeconds:
                          type: integer
                          format: int32
                    name:
                      type: string
                    ports:
                      type: array
                      items:
                        type: object
                        properties:
                          containerPort:
                            type: integer
                            format: int32
                          hostIP:
                            type: string
                          hostPort:
                            type: integer
                            format: int32
                          name:
                            type: string
                          protocol:
                            type: string
                        required:
                        - containerPort
                    readinessProbe:
                      type: object
                      properties:
                        exec:
                          type: object
                          properties:
                            command:
                              type: array
                              items:
                                type: string
                        failureThreshold:
                          type: integer
                          format: int32
                        grpc:
                          type: object
                          properties:
                            mode:
                              type: string
                            port:
                              type: integer
                              format: int32
                            service:
                              type: string
                          required:
                          - port
                        httpGet:
                          type: object
                          properties:
                            host:
                              type: string
                            httpHeaders:
                              type: array
                              items:
                                type: object
                                properties:
                                  name:
                                    type: string
                                  value:
                                    type: string
                                required:
                                - name
                                - value
                            path:
                              type: string
                            port:
                              x-kubernetes-int-or-string: true
                            protocol:
                              type: string
                            scheme:
                              type: string
                          required:
                          - port
                        initialDelaySeconds:
                          type: integer
                          format: int32
                        periodSeconds:
                          type: integer
                          format: int32
                        successThreshold:
                          type: integer
                          format: int32
                        tcpSocket:
                          type: object
                          properties:
                            host:
                              type: string
                            port:
                              x-kubernetes-int-or-string: true
                          required:
                          - port
                        terminationGracePeriodSeconds:
                          type: integer
                          format: int64
                        timeoutSeconds:
                          type: integer
                          format: int32
                    resizePolicy:
                      type: array
                      items:
                        type: object
                        properties:
                          resourceName:
                            type: string
                          restartPolicy:
                            type: string
                        required:
                        - resourceName
                        - restartPolicy
                    resources:
                      type: object
                      properties:
                        claims:
                          type: array
                          items:
                            type: object
                            properties:
                              name:
                                type: string
                              request:
                                type: string
                            required:
                            - name
                        limits:
                          type: object
                          additionalProperties:
                            x-kubernetes-int-or-string: true
                            anyOf:
                            - type: integer
                            - type: string
                            pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"
                        requests:
                          type: object
                          additionalProperties:
                            x-kubernetes-int-or-string: true
                            anyOf:
                            - type: integer
                            - type: string
                            pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"
                    restartPolicy:
                      type: string
                    restartPolicyRules:
                      type: array
                      items:
                        type: object
                        properties:
                          action:
                            type: string
                          exitCodes:
                            type: object
                            properties:
                              operator:
                                type: string
                              values:
                                type: array
                                items:
                                  type: integer
                                  format: int32
                            required:
                            - operator
                        required:
                        - action
                    securityContext:
                      type: object
                      properties:
                        allowPrivilegeEscalation:
                          type: boolean
                        appArmorProfile:
                          type: object
                          properties:
                            localhostProfile:
                              type: string
                            type:
                              type: string
                          required:
                          - type
                        capabilities:
                          type: object
                          properties:
                            add:
                              type: array
                              items:
                                type: string
                            drop:
                              type: array
                              items:
                                type: string
                        privileged:
                          type: boolean
                        procMount:
                          type: string
                        readOnlyRootFilesystem:
                          type: boolean
                        runAsGroup:
                          type: integer
                          format: int64
                        runAsNonRoot:
                          type: boolean
                        runAsUser:
                          type: integer
                          format: int64
                        seLinuxOptions:
                          type: object
                          properties:
                            level:
                              type: string
                            role:
                              type: string
                            type:
                              type: string
                            user:
                              type: string
                        seccompProfile:
                          type: object
                          properties:
                            localhostProfile:
                              type: string
                            type:
                              type: string
                          required:
                          - type
                        windowsOptions:
                          type: object
                          properties:
                            gmsaCredentialSpec:
                              type: string
                            gmsaCredentialSpecName:
                              type: string
                            hostProcess:
                              type: boolean
                            runAsUserName:
                              type: string
                    startupProbe:
                      type: object
                      properties:
                        exec:
                          type: object
                          properties:
                            command:
                              type: array
                              items:
                                type: string
                        failureThreshold:
                          type: integer
                          format: int32
                        grpc:
                          type: object
                          properties:
                            mode:
                              type: string
                            port:
                              type: integer
                              format: int32
                            service:
                              type: string
                          required:
                          - port
                        httpGet:
                          type: object
                          properties:
                            host:
                              type: string
                            httpHeaders:
                              type: array
                              items:
                                type: object
                                properties:
                                  name:
                                    type: string
                                  value:
                                    type: string
                                required:
                                - name
                                - value
                            path:
                              type: string
                            port:
                              x-kubernetes-int-or-string: true
                            protocol:
                              type: string
                            scheme:
                              type: string
                          required:
                          - port
                        initialDelaySeconds:
                          type: integer
                          format: int32
                        periodSeconds:
                          type: integer
                          format: int32
                        successThreshold:
                          type: integer
                          format: int32
                        tcpSocket:
                          type: object
                          properties:
                            host:
                              type: string
                            port:
                              x-kubernetes-int-or-string: true
                          required:
                          - port
                        terminationGracePeriodSeconds:
                          type: integer
                          format: int64
                        timeoutSeconds:
                          type: integer
                          format: int32
                    stdin:
                      type: boolean
                    stdinOnce:
                      type: boolean
                    terminationMessagePath:
                      type: string
                    terminationMessagePolicy:
                      type: string
                    tty:
                      type: boolean
                    volumeDevices:
                      type: array
                      items:
                        type: object
                        properties:
                          devicePath:
                            type: string
                          name:
                            type: string
                        required:
                        - devicePath
                        - name
                    volumeMounts:
                      type: array
                      items:
                        type: object
                        properties:
                          bindMountOptions:
                            type: array
                            items:
                              type: string
                          mountPath:
                            type: string
                          mountPropagation:
                            type: string
                          name:
                            type: string
                          readOnly:
                            type: boolean
                          recursiveReadOnly:
                            type: string
                          subPath:
                            type: string
                          subPathExpr:
                            type: string
                        required:
                        - mountPath
                        - name
                    workingDir:
                      type: string
                  required:
                  - name
              lifecycle:
                type: object
                properties:
                  postStart:
                    type: object
                    properties:
                      exec:
                        type: object
                        properties:
                          command:
                            type: array
                            items:
                              type: string
                      httpGet:
                        type: object
                        properties:
                          host:
                            type: string
                          httpHeaders:
                            type: array
                            items:
                              type: object
                              properties:
                                name:
                                  type: string
                                value:
                                  type: string
                              required:
                              - name
                              - value
                          path:
                            type: string
                          port:
                            x-kubernetes-int-or-string: true
                          protocol:
                            type: string
                          scheme:
                            type: string
                        required:
                        - port
                      sleep:
                        type: object
                        properties:
                          seconds:
                            type: integer
                            format: int64
                        required:
                        - seconds
                      tcpSocket:
                        type: object
                        properties:
                          host:
                            type: string
                          port:
                            x-kubernetes-int-or-string: true
                        required:
                        - port
                  preStop:
                    type: object
                    properties:
                      exec:
                        type: object
                        properties:
                          command:
                            type: array
                            items:
                              type: string
                      httpGet:
                        type: object
                        properties:
                          host:
                            type: string
                          httpHeaders:
                            type: array
                            items:
                              type: object
                              properties:
                                name:
                                  type: string
                                value:
                                  type: string
                              required:
                              - name
                              - value
                          path:
                            type: string
                          port:
                            x-kubernetes-int-or-string: true
                          protocol:
                            type: string
                          scheme:
                            type: string
                        required:
                        - port
                      sleep:
                        type: object
                        properties:
                          seconds:
                            type: integer
                            format: int64
                        required:
                        - seconds
                      tcpSocket:
                        type: object
                        properties:
                          host:
                            type: string
                          port:
                            x-kubernetes-int-or-string: true
                        required:
                        - port
                  stopSignal:
                    type: string
              securityContext:
                type: object
                properties:
                  allowPrivilegeEscalation:
                    type: boolean
                  appArmorProfile:
                    type: object
                    properties:
                      localhostProfile:
                        type: string
                      type:
                        type: string
                    required:
                    - type
                  capabilities:
                    type: object
                    properties:
                      add:
                        type: array
                        items:
                          type: string
                      drop:
                        type: array
                        items:
                          type: string
                  privileged:
                    type: boolean
                  procMount:
                    type: string
                  readOnlyRootFilesystem:
                    type: boolean
                  runAsGroup:
                    type: integer
                    format: int64
                  runAsNonRoot:
                    type: boolean
                  runAsUser:
                    type: integer
                    format: int64
                  seLinuxOptions:
                    type: object
                    properties:
                      level:
                        type: string
                      role:
                        type: string
                      type:
                        type: string
                      user:
                        type: string
                  seccompProfile:
                    type: object
                    properties:
                      localhostProfile:
                        type: string
                      type:
                        type: string
                    required:
                    - type
                  windowsOptions:
                    type: object
                    properties:
                      gmsaCredentialSpec:
                        type: string
                      gmsaCredentialSpecName:
                        type: string
                      hostProcess:
                        type: boolean
                      runAsUserName:
                        type: string
              podSecurityContext:
                type: object
                properties:
                  appArmorProfile:
                    type: object
                    properties:
                      localhostProfile:
                        type: string
                      type:
                        type: string
                    required:
                    - type
                  fsGroup:
                    type: integer
                    format: int64
                  fsGroupChangePolicy:
                    type: string
                  runAsGroup:
                    type: integer
                    format: int64
                  runAsNonRoot:
                    type: boolean
                  runAsUser:
                    type: integer
                    format: int64
                  seLinuxChangePolicy:
                    type: string
                  seLinuxOptions:
                    type: object
                    properties:
                      level:
                        type: string
                      role:
                        type: string
                      type:
                        type: string
                      user:
                        type: string
                  seccompProfile:
                    type: object
                    properties:
                      localhostProfile:
                        type: string
                      type:
                        type: string
                    required:
                    - type
                  supplementalGroups:
                    type: array
                    items:
                      type: integer
                      format: int64
                  supplementalGroupsPolicy:
                    type: string
                  sysctls:
                    type: array
                    items:
                      type: object
                      properties:
                        name:
                          type: string
                        value:
                          type: string
                      required:
                      - name
                      - value
                  windowsOptions:
                    type: object
                    properties:
                      gmsaCredentialSpec:
                        type: string
                      gmsaCredentialSpecName:
                        type: string
                      hostProcess:
                        type: boolean
                      runAsUserName:
                        type: string
              podAnnotations:
                type: object
                additionalProperties:
                  type: string
              podDisruptionBudget:
                type: object
                properties:
                  minAvailable:
                    x-kubernetes-int-or-string: true
                  maxUnavailable:
                    x-kubernetes-int-or-string: true
                description: The default is maxUnavailable 1.
              nodeSelector:
                type: object
                additionalProperties:
                  type: string
              affinity:
                type: object
                properties:
                  nodeAffinity:
                    type: object
                    properties:
                      preferredDuringSchedulingIgnoredDuringExecution:
                        type: array
                        items:
                          type: object
                          properties:
                            preference:
                              type: object
                              properties:
                                matchExpressions:
                                  type: array
                                  items:
                                    type: object
                                    properties:
                                      key:
                                        type: string
                                      operator:
                                        type: string
                                      values:
                                        type: array
                                        items:
                                          type: string
                                    required:
                                    - key
                                    - operator
                                matchFields:
                                  type: array
                                  items:
                                    type: object
                                    properties:
                                      key:
                                        type: string
                                      operator:
                                        type: string
                                      values:
                                        type: array
                                        items:
                                          type: string
                                    required:
                                    - key
                                    - operator
                            weight:
                              type: integer
                              format: int32
                          required:
                          - preference
                          - weight
                      requiredDuringSchedulingIgnoredDuringExecution:
                        type: object
                        properties:
                          nodeSelectorTerms:
                            type: array
                            items:
                              type: object
                              properties:
                                matchExpressions:
                                  type: array
                                  items:
                                    type: object
                                    properties:
                                      key:
                                        type: string
                                      operator:
                                        type: string
                                      values:
                                        type: array
                                        items:
                                          type: string
                                    required:
                                    - key
                                    - operator
                                matchFields:
                                  type: array
                                  items:
                                    type: object
                                    properties:
                                      key:
                                        type: string
                                      operator:
                                        type: string
                                      values:
                                        type: array
                                        items:
                                          type: string
                                    required:
                                    - key
                                    - operator
                        required:
                        - nodeSelectorTerms
                  podAffinity:
                    type: object
                    properties:
                      preferredDuringSchedulingIgnoredDuringExecution:
                        type: array
                        items:
                          type: object
                          properties:
                            podAffinityTerm:
                              type: object
                              properties:
                                labelSelector:
                                  type: object
                                  properties:
                                    matchExpressions:
                                      type: array
                                      items:
                                        type: object
                                        properties:
                                          key:
                                            type: string
                                          operator:
                                            type: string
                                          values:
                                            type: array
                                            items:
                                              type: string
                                        required:
                                        - key
                                        - operator
                                    matchLabels:
                                      type: object
                                      additionalProperties:
                                        type: string
                                matchLabelKeys:
                                  type: array
                                  items:
                                    type: string
                                mismatchLabelKeys:
                                  type: array
                                  items:
                                    type: string
                                namespaceSelector:
                                  type: object
                                  properties:
                                    matchExpressions:
                                      type: array
                                      items:
                                        type: object
                                        properties:
                                          key:
                                            type: string
                                          operator:
                                            type: string
                                          values:
                                            type: array
                                            items:
                                              type: string
                                        required:
                                        - key
                                        - operator
                                    matchLabels:
                                      type: object
                                      additionalProperties:
                                        type: string
                                namespaces:
                                  type: array
                                  items:
                                    type: string
                                topologyKey:
                                  type: string
                              required:
                              - topologyKey
                            weight:
                              type: integer
                              format: int32
                          required:
                          - podAffinityTerm
                          - weight
                      requiredDuringSchedulingIgnoredDuringExecution:
                        type: array
                        items:
                          type: object
                          properties:
                            labelSelector:
                              type: object
                              properties:
                                matchExpressions:
                                  type: array
                                  items:
                                    type: object
                                    properties:
                                      key:
                                        type: string
                                      operator:
                                        type: string
                                      values:
                                        type: array
                                        items:
                                          type: string
                                    required:
                                    - key
                                    - operator
                                matchLabels:
                                  type: object
                                  additionalProperties:
                                    type: string
                            matchLabelKeys:
                              type: array
                              items:
                                type: string
                            mismatchLabelKeys:
                              type: array
                              items:
                                type: string
                            namespaceSelector:
                              type: object
                              properties:
                                matchExpressions:
                                  type: array
                                  items:
                                    type: object
                                    properties:
                                      key:
                                        type: string
                                      operator:
                                        type: string
                                      values:
                                        type: array
                                        items:
                                          type: string
                                    required:
                                    - key
                                    - operator
                                matchLabels:
                                  type: object
                                  additionalProperties:
                                    type: string
                            namespaces:
                              type: array
                              items:
                                type: string
                            topologyKey:
                              type: string
                          required:
                          - topologyKey
                  podAntiAffinity:
                    type: object
                    properties:
                      preferredDuringSchedulingIgnoredDuringExecution:
                        type: array
                        items:
                          type: object
                          properties:
                            podAffinityTerm:
                              type: object
                              properties:
                                labelSelector:
                                  type: object
                                  properties:
                                    matchExpressions:
                                      type: array
                                      items:
                                        type: object
                                        properties:
                                          key:
                                            type: string
                                          operator:
                                            type: string
                                          values:
                                            type: array
                                            items:
                                              type: string
                                        required:
                                        - key
                                        - operator
                                    matchLabels:
                                      type: object
                                      additionalProperties:
                                        type: string
                                matchLabelKeys:
                                  type: array
                                  items:
                                    type: string
                                mismatchLabelKeys:
                                  type: array
                                  items:
                                    type: string
                                namespaceSelector:
                                  type: object
                                  properties:
                                    matchExpressions:
                                      type: array
                                      items:
                                        type: object
                                        properties:
                                          key:
                                            type: string
                                          operator:
                                            type: string
                                          values:
                                            type: array
                                            items:
                                              type: string
                                        required:
                                        - key
                                        - operator
                                    matchLabels:
                                      type: object
                                      additionalProperties:
                                        type: string
                                namespaces:
                                  type: array
                                  items:
                                    type: string
                                topologyKey:
                                  type: string
                              required:
                              - topologyKey
                            weight:
                              type: integer
                              format: int32
                          required:
                          - podAffinityTerm
                          - weight
                      requiredDuringSchedulingIgnoredDuringExecution:
                        type: array
                        items:
                          type: object
                          properties:
                            labelSelector:
                              type: object
                              properties:
                                matchExpressions:
                                  type: array
                                  items:
                                    type: object
                                    properties:
                                      key:
                                        type: string
                                      operator:
                                        type: string
                                      values:
                                        type: array
                                        items:
                                          type: string
                                    required:
                                    - key
                                    - operator
                                matchLabels:
                                  type: object
                                  additionalProperties:
                                    type: string
                            matchLabelKeys:
                              type: array
                              items:
                                type: string
                            mismatchLabelKeys:
                              type: array
                              items:
                                type: string
                            namespaceSelector:
                              type: object
                              properties:
                                matchExpressions:
                                  type: array
                                  items:
                                    type: object
                                    properties:
                                      key:
                                        type: string
                                      operator:
                                        type: string
                                      values:
                                        type: array
                                        items:
                                          type: string
                                    required:
                                    - key
                                    - operator
                                matchLabels:
                                  type: object
                                  additionalProperties:
                                    type: string
                            namespaces:
                              type: array
                              items:
                                type: string
                            topologyKey:
                              type: string
                          required:
                          - topologyKey
              tolerations:
                type: array
                items:
                  type: object
                  properties:
                    effect:
                      type: string
                    key:
                      type: string
                    operator:
                      type: string
                    tolerationSeconds:
                      type: integer
                      format: int64
                    value:
                      type: string
              topologySpreadConstraints:
                type: array
                items:
                  type: object
                  properties:
                    labelSelector:
                      type: object
                      properties:
                        matchExpressions:
                          type: array
                          items:
                            type: object
                            properties:
                              key:
                                type: string
                              operator:
                                type: string
                              values:
                                type: array
                                items:
                                  type: string
                            required:
                            - key
                            - operator
                        matchLabels:
                          type: object
                          additionalProperties:
                            type: string
                    matchLabelKeys:
                      type: array
                      items:
                        type: string
                    maxSkew:
                      type: integer
                      format: int32
                    minDomains:
                      type: integer
                      format: int32
                    nodeAffinityPolicy:
                      type: string
                    nodeTaintsPolicy:
                      type: string
                    topologyKey:
                      type: string
                    whenUnsatisfiable:
                      type: string
                  required:
                  - maxSkew
                  - topologyKey
                  - whenUnsatisfiable
              priorityClassName:
                type: string
              terminationGracePeriodSeconds:
                type: integer
                format: int64
              hostNetwork:
                type: boolean
              shareProcessNamespace:
                type: boolean
              trafficDistribution:
                type: string
              observability:
                type: object
                properties:
                  metrics:
                    type: object
                    properties:
                      enableMetrics:
                        type: boolean
                        description: Create a ServiceMonitor, or for a sidecar a PodMonitor.
                      DisablePrometheusAnnotations:
                        type: boolean
                        description: Leave the prometheus.io annotations off the pods.
              mode:
                type: string
                enum:
                - daemonset
                - deployment
                - sidecar
                - statefulset
                description: The default is deployment. It cannot be changed.
              config:
                type: string
                description: The collector's own configuration, as YAML.
              configmaps:
                type: array
                items:
                  type: object
                  properties:
                    name:
                      type: string
                    mountpath:
                      type: string
                  required:
                  - name
                  - mountpath
                description: ConfigMaps to mount under /var/conf.
              upgradeStrategy:
                type: string
                enum:
                - automatic
                - none
              autoscaler:
                type: object
                properties:
                  minReplicas:
                    type: integer
                    format: int32
                    minimum: 1
                  maxReplicas:
                    type: integer
                    format: int32
                    minimum: 1
                  targetCPUUtilization:
                    type: integer
                    format: int32
                    description: In percent. The default is 90 if there is no memory target either.
                    minimum: 1
                  targetMemoryUtilization:
                    type: integer
                    format: int32
                    minimum: 1
                  metrics:
                    type: array
                    items:
                      type: object
                      properties:
                        type:
                          type: string
                          description: Only Pods is supported.
                        pods:
                          type: object
                          properties:
                            metric:
                              type: object
                              properties:
                                name:
                                  type: string
                                selector:
                                  type: object
                                  properties:
                                    matchExpressions:
                                      type: array
                                      items:
                                        type: object
                                        properties:
                                          key:
                                            type: string
                                          operator:
                                            type: string
                                          values:
                                            type: array
                                            items:
                                              type: string
                                        required:
                                        - key
                                        - operator
                                    matchLabels:
                                      type: object
                                      additionalProperties:
                                        type: string
                              required:
                              - name
                            target:
                              type: object
                              properties:
                                averageUtilization:
                                  type: integer
                                  format: int32
                                averageValue:
                                  x-kubernetes-int-or-string: true
                                  anyOf:
                                  - type: integer
                                  - type: string
                                  pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"
                                type:
                                  type: string
                                value:
                                  x-kubernetes-int-or-string: true
                                  anyOf:
                                  - type: integer
                                  - type: string
                                  pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"
                              required:
                              - type
                          required:
                          - metric
                          - target
                      required:
                      - type
                  behavior:
                    type: object
                    properties:
                      scaleDown:
                        type: object
                        properties:
                          policies:
                            type: array
                            items:
                              type: object
                              properties:
                                periodSeconds:
                                  type: integer
                                  format: int32
                                type:
                                  type: string
                                value:
                                  type: integer
                                  format: int32
                              required:
                              - periodSeconds
                              - type
                              - value
                          selectPolicy:
                            type: string
                          stabilizationWindowSeconds:
                            type: integer
                            format: int32
                          tolerance:
                            x-kubernetes-int-or-string: true
                            anyOf:
                            - type: integer
                            - type: string
                            pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"
                      scaleUp:
                        type: object
                        properties:
                          policies:
                            type: array
                            items:
                              type: object
                              properties:
                                periodSeconds:
                                  type: integer
                                  format: int32
                                type:
                                  type: string
                                value:
                                  type: integer
                                  format: int32
                              required:
                              - periodSeconds
                              - type
                              - value
                          selectPolicy:
                            type: string
                          stabilizationWindowSeconds:
                            type: integer
                            format: int32
                          tolerance:
                            x-kubernetes-int-or-string: true
                            anyOf:
                            - type: integer
                            - type: string
                            pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"
                description: Scales this resource with a HorizontalPodAutoscaler.
              ingress:
                type: object
                properties:
                  type:
                    type: string
                    enum:
                    - ingress
                    - route
                  ruleType:
                    type: string
                    enum:
                    - path
                    - subdomain
                  hostname:
                    type: string
                  annotations:
                    type: object
                    additionalProperties:
                      type: string
                  tls:
                    type: array
                    items:
                      type: object
                      properties:
                        hosts:
                          type: array
                          items:
                            type: string
                        secretName:
                          type: string
                  ingressClassName:
                    type: string
                  route:
                    type: object
                    properties:
                      termination:
                        type: string
                        enum:
                        - insecure
                        - edge
                        - passthrough
                        - reencrypt
                description: Exposes the receivers through an Ingress or OpenShift Routes.
              livenessProbe:
                type: object
                properties:
                  initialDelaySeconds:
                    type: integer
                    format: int32
                    minimum: 0
                  timeoutSeconds:
                    type: integer
                    format: int32
                    minimum: 1
                  periodSeconds:
                    type: integer
                    format: int32
                    minimum: 1
                  successThreshold:
                    type: integer
                    format: int32
                    minimum: 1
                  failureThreshold:
                    type: integer
                    format: int32
                    minimum: 1
                  terminationGracePeriodSeconds:
                    type: integer
                    format: int64
                    minimum: 1
                description: Timings of a probe. The probe itself comes from the health_check extension.
              deploymentUpdateStrategy:
                type: object
                properties:
                  rollingUpdate:
                    type: object
                    properties:
                      maxSurge:
                        x-kubernetes-int-or-string: true
                      maxUnavailable:
                        x-kubernetes-int-or-string: true
                  type:
                    type: string
              serviceName:
                type: string
                description: The Service that governs the StatefulSet. The default is the headless one.
              volumeClaimTemplates:
                type: array
                items:
                  type: object
                  properties:
                    apiVersion:
                      type: string
                    kind:
                      type: string
                    metadata:
                      type: object
                      properties:
                        annotations:
                          type: object
                          additionalProperties:
                            type: string
                        finalizers:
                          type: array
                          items:
                            type: string
                        labels:
                          type: object
                          additionalProperties:
                            type: string
                        name:
                          type: string
                        namespace:
                          type: string
                    spec:
                      type: object
                      properties:
                        accessModes:
                          type: array
                          items:
                            type: string
                        dataSource:
                          type: object
                          properties:
                            apiGroup:
                              type: string
                            kind:
                              type: string
                            name:
                              type: string
                          required:
                          - kind
                          - name
                        dataSourceRef:
                          type: object
                          properties:
                            apiGroup:
                              type: string
                            kind:
                              type: string
                            name:
                              type: string
                            namespace:
                              type: string
                          required:
                          - kind
                          - name
                        resources:
                          type: object
                          properties:
                            limits:
                              type: object
                              additionalProperties:
                                x-kubernetes-int-or-string: true
                                anyOf:
                                - type: integer
                                - type: string
                                pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"
                            requests:
                              type: object
                              additionalProperties:
                                x-kubernetes-int-or-string: true
                                anyOf:
                                - type: integer
                                - type: string
                                pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"
                        selector:
                          type: object
                          properties:
                            matchExpressions:
                              type: array
                              items:
                                type: object
                                properties:
                                  key:
                                    type: string
                                  operator:
                                    type: string
                                  values:
                                    type: array
                                    items:
                                      type: string
                                required:
                                - key
                                - operator
                            matchLabels:
                              type: object
                              additionalProperties:
                                type: string
                        storageClassName:
                          type: string
                        volumeAttributesClassName:
                          type: string
                        volumeMode:
                          type: string
                        volumeName:
                          type: string
                    status:
                      type: object
                      properties:
                        accessModes:
                          type: array
                          items:
                            type: string
                        allocatedResourceStatuses:
                          type: object
                          additionalProperties:
                            type: string
                        allocatedResources:
                          type: object
                          additionalProperties:
                            x-kubernetes-int-or-string: true
                            anyOf:
                            - type: integer
                            - type: string
                            pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"
                        capacity:
                          type: object
                          additionalProperties:
                            x-kubernetes-int-or-string: true
                            anyOf:
                            - type: integer
                            - type: string
                            pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"
                        conditions:
                          type: array
                          items:
                            type: object
                            properties:
                              lastProbeTime:
                                type: string
                                format: date-time
                              lastTransitionTime:
                                type: string
                                format: date-time
                              message:
                                type: string
                              reason:
                                type: string
                              status:
                                type: string
                              type:
                                type: string
                            required:
                            - status
                            - type
                        currentVolumeAttributesClassName:
                          type: string
                        healthStatus:
                          type: object
                          properties:
                            healthConditions:
                              type: array
                              items:
                                type: object
                                properties:
                                  message:
                                    type: string
                                  reason:
                                    type: string
                                  status:
                                    type: string
                                required:
                                - reason
                                - status
                            lastTransitionTime:
                              type: string
                              format: date-time
                        modifyVolumeStatus:
                          type: object
                          properties:
                            status:
                              type: string
                            targetVolumeAttributesClassName:
                              type: string
                          required:
                          - status
                        phase:
                          type: string
              targetAllocator:
                type: object
                properties:
                  enabled:
                    type: boolean
                  allocationStrategy:
                    type: string
                    enum:
                    - least-weighted
                    - consistent-hashing
                    - per-node
                    default: consistent-hashing
                  filterStrategy:
                    type: string
                    enum:
                    - ""
                    - relabel-config
                    default: relabel-config
                  prometheusCR:
                    type: object
                    properties:
                      enabled:
                        type: boolean
                      scrapeInterval:
                        type: string
                        format: duration
                        default: 30s
                      scrapeClasses:
                        type: array
                        items:
                          type: object
                          description: The schema of a mapping with any content.
                          x-kubernetes-preserve-unknown-fields: true
                      denyFSAccessThroughSMs:
                        type: boolean
                      serviceMonitorSelector:
                        type: object
                        additionalProperties:
                          type: string
                      podMonitorSelector:
                        type: object
                        additionalProperties:
                          type: string
                    description: Discovery through the Prometheus Operator's resources. An absent selector selects nothing, an empty one everything.
                  replicas:
                    type: integer
                    format: int32
                  image:
                    type: string
                  env:
                    type: array
                    items:
                      type: object
                      properties:
                        name:
                          type: string
                        value:
                          type: string
                        valueFrom:
                          type: object
                          properties:
                            configMapKeyRef:
                              type: object
                              properties:
                                key:
                                  type: string
                                name:
                                  type: string
                                optional:
                                  type: boolean
                              required:
                              - key
                            fieldRef:
                              type: object
                              properties:
                                apiVersion:
                                  type: string
                                fieldPath:
                                  type: string
                              required:
                              - fieldPath
                            fileKeyRef:
                              type: object
                              properties:
                                key:
                                  type: string
                                optional:
                                  type: boolean
                                path:
                                  type: string
                                volumeName:
                                  type: string
                              required:
                              - key
                              - path
                              - volumeName
                            resourceFieldRef:
                              type: object
                              properties:
                                containerName:
                                  type: string
                                divisor:
                                  x-kubernetes-int-or-string: true
                                  anyOf:
                                  - type: integer
                                  - type: string
                                  pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"
                                resource:
                                  type: string
                              required:
                              - resource
                            secretKeyRef:
                              type: object
                              properties:
                                key:
                                  type: string
                                name:
                                  type: string
                                optional:
                                  type: boolean
                              required:
                              - key
                      required:
                      - name
                  resources:
                    type: object
                    properties:
                      claims:
                        type: array
                        items:
                          type: object
                          properties:
                            name:
                              type: string
                            request:
                              type: string
                          required:
                          - name
                      limits:
                        type: object
                        additionalProperties:
                          x-kubernetes-int-or-string: true
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"
                      requests:
                        type: object
                        additionalProperties:
                          x-kubernetes-int-or-string: true
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"
                  serviceAccount:
                    type: string
                  securityContext:
                    type: object
                    properties:
                      allowPrivilegeEscalation:
                        type: boolean
                      appArmorProfile:
                        type: object
                        properties:
                          localhostProfile:
                            type: string
                          type:
                            type: string
                        required:
                        - type
                      capabilities:
                        type: object
                        properties:
                          add:
                            type: array
                            items:
                              type: string
                          drop:
                            type: array
                            items:
                              type: string
                      privileged:
                        type: boolean
                      procMount:
                        type: string
                      readOnlyRootFilesystem:
                        type: boolean
                      runAsGroup:
                        type: integer
                        format: int64
                      runAsNonRoot:
                        type: boolean
                      runAsUser:
                        type: integer
                        format: int64
                      seLinuxOptions:
                        type: object
                        properties:
                          level:
                            type: string
                          role:
                            type: string
                          type:
                            type: string
                          user:
                            type: string
                      seccompProfile:
                        type: object
                        properties:
                          localhostProfile:
                            type: string
                          type:
                            type: string
                        required:
                        - type
                      windowsOptions:
                        type: object
                        properties:
                          gmsaCredentialSpec:
                            type: string
                          gmsaCredentialSpecName:
                            type: string
                          hostProcess:
                            type: boolean
                          runAsUserName:
                            type: string
                  podSecurityContext:
                    type: object
                    properties:
                      appArmorProfile:
                        type: object
                        properties:
                          localhostProfile:
                            type: string
                          type:
                            type: string
                        required:
                        - type
                      fsGroup:
                        type: integer
                        format: int64
                      fsGroupChangePolicy:
                        type: string
                      runAsGroup:
                        type: integer
                        format: int64
                      runAsNonRoot:
                        type: boolean
                      runAsUser:
                        type: integer
                        format: int64
                      seLinuxChangePolicy:
                        type: string
                      seLinuxOptions:
                        type: object
                        properties:
                          level:
                            type: string
                          role:
                            type: string
                          type:
                            type: string
                          user:
                            type: string
                      seccompProfile:
                        type: object
                        properties:
                          localhostProfile:
                            type: string
                          type:
                            type: string
                        required:
                        - type
                      supplementalGroups:
                        type: array
                        items:
                          type: integer
                          format: int64
                      supplementalGroupsPolicy:
                        type: string
                      sysctls:
                        type: array
                        items:
                          type: object
                          properties:
                            name:
                              type: string
                            value:
                              type: string
                          required:
                          - name
                          - value
                      windowsOptions:
                        type: object
                        properties:
                          gmsaCredentialSpec:
                            type: string
                          gmsaCredentialSpecName:
                            type: string
                          hostProcess:
                            type: boolean
                          runAsUserName:
                            type: string
                  podDisruptionBudget:
                    type: object
                    properties:
                      minAvailable:
                        x-kubernetes-int-or-string: true
                      maxUnavailable:
                        x-kubernetes-int-or-string: true
                    description: The default is maxUnavailable 1.
                  nodeSelector:
                    type: object
                    additionalProperties:
                      type: string
                  affinity:
                    type: object
                    properties:
                      nodeAffinity:
                        type: object
                        properties:
                          preferredDuringSchedulingIgnoredDuringExecution:
                            type: array
                            items:
                              type: object
                              properties:
                                preference:
                                  type: object
                                  properties:
                                    matchExpressions:
                                      type: array
                                      items:
                                        type: object
                                        properties:
                                          key:
                                            type: string
                                          operator:
                                            type: string
                                          values:
                                            type: array
                                            items:
                                              type: string
                                        required:
                                        - key
                                        - operator
                                    matchFields:
                                      type: array
                                      items:
                                        type: object
                                        properties:
                                          key:
                                            type: string
                                          operator:
                                            type: string
                                          values:
                                            type: array
                                            items:
                                              type: string
                                        required:
                                        - key
                                        - operator
                                weight:
                                  type: integer
                                  format: int32
                              required:
                              - preference
                              - weight
                          requiredDuringSchedulingIgnoredDuringExecution:
                            type: object
                            properties:
                              nodeSelectorTerms:
                                type: array
                                items:
                                  type: object
                                  properties:
                                    matchExpressions:
                                      type: array
                                      items:
                                        type: object
                                        properties:
                                          key:
                                            type: string
                                          operator:
                                            type: string
                                          values:
                                            type: array
                                            items:
                                              type: string
                                        required:
                                        - key
                                        - operator
                                    matchFields:
                                      type: array
                                      items:
                                        type: object
                                        properties:
                                          key:
                                            type: string
                                          operator:
                                            type: string
                                          values:
                                            type: array
                                            items:
                                              type: string
                                        required:
                                        - key
                                        - operator
                            required:
                            - nodeSelectorTerms
                      podAffinity:
                        type: object
                        properties:
                          preferredDuringSchedulingIgnoredDuringExecution:
                            type: array
                            items:
                              type: object
                              properties:
                                podAffinityTerm:
                                  type: object
                                  properties:
                                    labelSelector:
                                      type: object
                                      properties:
                                        matchExpressions:
                                          type: array
                                          items:
                                            type: object
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
                                                type: array
                                                items:
                                                  type: string
                                            required:
                                            - key
                                            - operator
                                        matchLabels:
                                          type: object
                                          additionalProperties:
                                            type: string
                                    matchLabelKeys:
                                      type: array
                                      items:
                                        type: string
                                    mismatchLabelKeys:
                                      type: array
                                      items:
                                        type: string
                                    namespaceSelector:
                                      type: object
                                      properties:
                                        matchExpressions:
                                          type: array
                                          items:
                                            type: object
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
                                                type: array
                                                items:
                                                  type: string
                                            required:
                                            - key
                                            - operator
                                        matchLabels:
                                          type: object
                                          additionalProperties:
                                            type: string
                                    namespaces:
                                      type: array
                                      items:
                                        type: string
                                    topologyKey:
                                      type: string
                                  required:
                                  - topologyKey
                                weight:
                                  type: integer
                                  format: int32
                              required:
                              - podAffinityTerm
                              - weight
                          requiredDuringSchedulingIgnoredDuringExecution:
                            type: array
                            items:
                              type: object
                              properties:
                                labelSelector:
                                  type: object
                                  properties:
                                    matchExpressions:
                                      type: array
                                      items:
                                        type: object
                                        properties:
                                          key:
                                            type: string
                                          operator:
                                            type: string
                                          values:
                                            type: array
                                            items:
                                              type: string
                                        required:
                                        - key
                                        - operator
                                    matchLabels:
                                      type: object
                                      additionalProperties:
                                        type: string
                                matchLabelKeys:
                                  type: array
                                  items:
                                    type: string
                                mismatchLabelKeys:
                                  type: array
                                  items:
                                    type: string
                                namespaceSelector:
                                  type: object
                                  properties:
                                    matchExpressions:
                                      type: array
                                      items:
                                        type: object
                                        properties:
                                          key:
                                            type: string
                                          operator:
                                            type: string
                                          values:
                                            type: array
                                            items:
                                              type: string
                                        required:
                                        - key
                                        - operator
                                    matchLabels:
                                      type: object
                                      additionalProperties:
                                        type: string
                                namespaces:
                                  type: array
                                  items:
                                    type: string
                                topologyKey:
                                  type: string
                              required:
                              - topologyKey
                      podAntiAffinity:
                        type: object
                        properties:
                          preferredDuringSchedulingIgnoredDuringExecution:
                            type: array
                            items:
                              type: object
                              properties:
                                podAffinityTerm:
                                  type: object
                                  properties:
                                    labelSelector:
                                      type: object
                                      properties:
                                        matchExpressions:
                                          type: array
                                          items:
                                            type: object
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
                                                type: array
                                                items:
                                                  type: string
                                            required:
                                            - key
                                            - operator
                                        matchLabels:
                                          type: object
                                          additionalProperties:
                                            type: string
                                    matchLabelKeys:
                                      type: array
                                      items:
                                        type: string
                                    mismatchLabelKeys:
                                      type: array
                                      items:
                                        type: string
                                    namespaceSelector:
                                      type: object
                                      properties:
                                        matchExpressions:
                                          type: array
                                          items:
                                            type: object
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
                                                type: array
                                                items:
                                                  type: string
                                            required:
                                            - key
                                            - operator
                                        matchLabels:
                                          type: object
                                          additionalProperties:
                                            type: string
                                    namespaces:
                                      type: array
                                      items:
                                        type: string
                                    topologyKey:
                                      type: string
                                  required:
                                  - topologyKey
                                weight:
                                  type: integer
                                  format: int32
                              required:
                              - podAffinityTerm
                              - weight
                          requiredDuringSchedulingIgnoredDuringExecution:
                            type: array
                            items:
                              type: object
                              properties:
                                labelSelector:
                                  type: object
                                  properties:
                                    matchExpressions:
                                      type: array
                                      items:
                                        type: object
                                        properties:
                                          key:
                                            type: string
                                          operator:
                                            type: string
                                          values:
                                            type: array
                                            items:
                                              type: string
                                        required:
                                        - key
                                        - operator
                                    matchLabels:
                                      type: object
                                      additionalProperties:
                                        type: string
                                matchLabelKeys:
                                  type: array
                                  items:
                                    type: string
                                mismatchLabelKeys:
                                  type: array
                                  items:
                                    type: string
                                namespaceSelector:
                                  type: object
                                  properties:
                                    matchExpressions:
                                      type: array
                                      items:
                                        type: object
                                        properties:
                                          key:
                                            type: string
                                          operator:
                                            type: string
                                          values:
                                            type: array
                                            items:
                                              type: string
                                        required:
                                        - key
                                        - operator
                                    matchLabels:
                                      type: object
                                      additionalProperties:
                                        type: string
                                namespaces:
                                  type: array
                                  items:
                                    type: string
                                topologyKey:
                                  type: string
                              required:
                              - topologyKey
                  tolerations:
                    type: array
                    items:
                      type: object
                      properties:
                        effect:
                          type: string
                        key:
                          type: string
                        operator:
                          type: string
                        tolerationSeconds:
                          type: integer
                          format: int64
                        value:
                          type: string
                  topologySpreadConstraints:
                    type: array
                    items:
                      type: object
                      properties:
                        labelSelector:
                          type: object
                          properties:
                            matchExpressions:
                              type: array
                              items:
                                type: object
                                properties:
                                  key:
                                    type: string
                                  operator:
                                    type: string
                                  values:
                                    type: array
                                    items:
                                      type: string
                                required:
                                - key
                                - operator
                            matchLabels:
                              type: object
                              additionalProperties:
                                type: string
                        matchLabelKeys:
                          type: array
                          items:
                            type: string
                        maxSkew:
                          type: integer
                          format: int32
                        minDomains:
                          type: integer
                          format: int32
                        nodeAffinityPolicy:
                          type: string
                        nodeTaintsPolicy:
                          type: string
                        topologyKey:
                          type: string
                        whenUnsatisfiable:
                          type: string
                      required:
                      - maxSkew
                      - topologyKey
                      - whenUnsatisfiable
                  observability:
                    type: object
                    properties:
                      metrics:
                        type: object
                        properties:
                          enableMetrics:
                            type: boolean
                            description: Create a ServiceMonitor, or for a sidecar a PodMonitor.
                          DisablePrometheusAnnotations:
                            type: boolean
                            description: Leave the prometheus.io annotations off the pods.
                description: A target allocator for this collector.
              minReplicas:
                type: integer
                format: int32
                description: Use autoscaler instead.
              maxReplicas:
                type: integer
                format: int32
                description: Use autoscaler instead.
              updateStrategy:
                type: object
                properties:
                  rollingUpdate:
                    type: object
                    properties:
                      maxSurge:
                        x-kubernetes-int-or-string: true
                      maxUnavailable:
                        x-kubernetes-int-or-string: true
                  type:
                    type: string
            description: An OpenTelemetry Collector, run as a workload or injected as a sidecar.
            required:
            - config
          status:
            type: object
            properties:
              version:
                type: string
              image:
                type: string
              observedGeneration:
                type: integer
                format: int64
              scale:
                type: object
                properties:
                  selector:
                    type: string
                  replicas:
                    type: integer
                    format: int32
                  statusReplicas:
                    type: string
                    description: Ready pods, a slash, and all pods.
              availability:
                type: object
                properties:
                  available:
                    type: boolean
                  reason:
                    type: string
                  message:
                    type: string
                required:
                - available
                - reason
                - message
                description: Whether all the pods that are wanted are ready, and what is in the way.
              warnings:
                type: array
                items:
                  type: string
                description: What was asked for and has no effect.
              conditions:
                type: array
                items:
                  type: object
                  properties:
                    lastTransitionTime:
                      type: string
                      format: date-time
                    message:
                      type: string
                    observedGeneration:
                      type: integer
                      format: int64
                    reason:
                      type: string
                    status:
                      type: string
                    type:
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys:
                - type
            description: The status of a resource that runs pods.
    deprecated: true
    deprecationWarning: OpenTelemetryCollector v1alpha1 is deprecated. Migrate to v1beta1.
  - name: v1beta1
    served: true
    storage: true
    additionalPrinterColumns:
    - name: Mode
      type: string
      jsonPath: .spec.mode
    - name: Version
      type: string
      jsonPath: .status.version
    - name: Ready
      type: string
      jsonPath: .status.scale.statusReplicas
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    - name: Image
      type: string
      jsonPath: .status.image
    - name: Management
      type: string
      jsonPath: .spec.managementState
    - name: Pods
      type: string
      jsonPath: .status.availability.reason
    - name: Reconciled
      type: string
      jsonPath: .status.conditions[0].status
    subresources:
      status: {}
      scale:
        specReplicasPath: .spec.replicas
        statusReplicasPath: .status.scale.replicas
        labelSelectorPath: .status.scale.selector
    schema:
      openAPIV3Schema:
        type: object
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            type: object
            properties:
              managementState:
                type: string
                description: With unmanaged, the operator leaves this resource's objects as they are.
                enum:
                - managed
                - unmanaged
                default: managed
              image:
                type: string
                description: The default is the operator's.
              imagePullPolicy:
                type: string
              args:
                type: object
                additionalProperties:
                  type: string
                description: Each becomes --key=value.
              env:
                type: array
                items:
                  type: object
                  properties:
                    name:
                      type: string
                    value:
                      type: string
                    valueFrom:
                      type: object
                      properties:
                        configMapKeyRef:
                          type: object
                          properties:
                            key:
                              type: string
                            name:
                              type: string
                            optional:
                              type: boolean
                          required:
                          - key
                        fieldRef:
                          type: object
                          properties:
                            apiVersion:
                              type: string
                            fieldPath:
                              type: string
                          required:
                          - fieldPath
                        fileKeyRef:
                          type: object
                          properties:
                            key:
                              type: string
                            optional:
                              type: boolean
                            path:
                              type: string
                            volumeName:
                              type: string
                          required:
                          - key
                          - path
                          - volumeName
                        resourceFieldRef:
                          type: object
                          properties:
                            containerName:
                              type: string
                            divisor:
                              x-kubernetes-int-or-string: true
                              anyOf:
                              - type: integer
                              - type: string
                              pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"
                            resource:
                              type: string
                          required:
                          - resource
                        secretKeyRef:
                          type: object
                          properties:
                            key:
                              type: string
                            name:
                              type: string
                            optional:
                              type: boolean
                          required:
                          - key
                  required:
                  - name
              envFrom:
                type: array
                items:
                  type: object
                  properties:
                    configMapRef:
                      type: object
                      properties:
                        name:
                          type: string
                        optional:
                          type: boolean
                    prefix:
                      type: string
                    secretRef:
                      type: object
                      properties:
                        name:
                          type: string
                        optional:
                          type: boolean
              ports:
                type: array
                items:
                  type: object
                  properties:
                    name:
                      type: string
                    port:
                      type: integer
                      format: int32
                    protocol:
                      type: string
                      default: TCP
                    appProtocol:
                      type: string
                    targetPort:
                      x-kubernetes-int-or-string: true
                    nodePort:
                      type: integer
                      format: int32
                    hostPort:
                      type: integer
                      format: int32
                      minimum: 0
                      maximum: 65535
                  required:
                  - port
                description: Ports besides the inferred ones, which they replace when the number is the same.
              replicas:
                type: integer
                format: int32
                default: 1
              resources:
                type: object
                properties:
                  claims:
                    type: array
                    items:
                      type: object
                      properties:
                        name:
                          type: string
                        request:
                          type: string
                      required:
                      - name
                  limits:
                    type: object
                    additionalProperties:
                      x-kubernetes-int-or-string: true
                      anyOf:
                      - type: integer
                      - type: string
                      pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"
                  requests:
                    type: object
                    additionalProperties:
                      x-kubernetes-int-or-string: true
                      anyOf:
                      - type: integer
                      - type: string
                      pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"
              serviceAccount:
                type: string
                description: An existing account to use. Without one, an account is created.
              volumes:
                type: array
                items:
                  type: object
                  properties:
                    awsElasticBlockStore:
                      type: object
                      properties:
                        fsType:
                          type: string
                        partition:
                          type: integer
                          format: int32
                        readOnly:
                          type: boolean
                        volumeID:
                          type: string
                      required:
                      - volumeID
                    azureDisk:
                      type: object
                      properties:
                        cachingMode:
                          type: string
                        diskName:
                          type: string
                        diskURI:
                          type: string
                        fsType:
                          type: string
                        kind:
                          type: string
                        readOnly:
                          type: boolean
                      required:
                      - diskName
                      - diskURI
                    azureFile:
                      type: object
                      properties:
                        readOnly:
                          type: boolean
                        secretName:
                          type: string
                        shareName:
                          type: string
                      required:
                      - secretName
                      - shareName
                    cephfs:
                      type: object
                      properties:
                        monitors:
                          type: array
                          items:
                            type: string
                        path:
                          type: string
                        readOnly:
                          type: boolean
                        secretFile:
                          type: string
                        secretRef:
                          type: object
                          properties:
                            name:
                              type: string
                        user:
                          type: string
                      required:
                      - monitors
                    cinder:
                      type: object
                      properties:
                        fsType:
                          type: string
                        readOnly:
                          type: boolean
                        secretRef:
                          type: object
                          properties:
                            name:
                              type: string
                        volumeID:
                          type: string
                      required:
                      - volumeID
                    configMap:
                      type: object
                      properties:
                        defaultMode:
                          type: integer
                          format: int32
                        defaultUser:
                          type: integer
                          format: int64
                        items:
                          type: array
                          items:
                            type: object
                            properties:
                              key:
                                type: string
                              mode:
                                type: integer
                                format: int32
                              path:
                                type: string
                              user:
                                type: integer
                                format: int64
                            required:
                            - key
                            - path
                        name:
                          type: string
                        optional:
                          type: boolean
                    csi:
                      type: object
                      properties:
                        driver:
                          type: string
                        fsType:
                          type: string
                        nodePublishSecretRef:
                          type: object
                          properties:
                            name:
                              type: string
                        readOnly:
                          type: boolean
                        volumeAttributes:
                          type: object
                          additionalProperties:
                            type: string
                      required:
                      - driver
                    downwardAPI:
                      type: object
                      properties:
                        defaultMode:
                          type: integer
                          format: int32
                        defaultUser:
                          type: integer
                          format: int64
                        items:
                          type: array
                          items:
                            type: object
                            properties:
                              fieldRef:
                                type: object
                                properties:
                                  apiVersion:
                                    type: string
                                  fieldPath:
                                    type: string
                                required:
                                - fieldPath
                              mode:
                                type: integer
                                format: int32
                              path:
                                type: string
                              resourceFieldRef:
                                type: object
                                properties:
                                  containerName:
                                    type: string
                                  divisor:
                                    x-kubernetes-int-or-string: true
                                    anyOf:
                                    - type: integer
                                    - type: string
                                    pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"
                                  resource:
                                    type: string
                                required:
                                - resource
                              user:
                                type: integer
                                format: int64
                            required:
                            - path
                    emptyDir:
                      type: object
                      properties:
                        medium:
                          type: string
                        mode:
                          type: integer
                          format: int32
                        sizeLimit:
                          x-kubernetes-int-or-string: true
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"
                    ephemeral:
                      type: object
                      properties:
                        volumeClaimTemplate:
                          type: object
                          properties:
                            metadata:
                              type: object
                              properties:
                                annotations:
                                  type: object
                                  additionalProperties:
                                    type: string
                                finalizers:
                                  type: array
                                  items:
                                    type: string
                                labels:
                                  type: object
                                  additionalProperties:
                                    type: string
                                name:
                                  type: string
                                namespace:
                                  type: string
                            spec:
                              type: object
                              properties:
                                accessModes:
                                  type: array
                                  items:
                                    type: string
                                dataSource:
                                  type: object
                                  properties:
                                    apiGroup:
                                      type: string
                                    kind:
                                      type: string
                                    name:
                                      type: string
                                  required:
                                  - kind
                                  - name
                                dataSourceRef:
                                  type: object
                                  properties:
                                    apiGroup:
                                      type: string
                                    kind:
                                      type: string
                                    name:
                                      type: string
                                    namespace:
                                      type: string
                                  required:
                                  - kind
                                  - name
                                resources:
                                  type: object
                                  properties:
                                    limits:
                                      type: object
                                      additionalProperties:
                                        x-kubernetes-int-or-string: true
                                        anyOf:
                                        - type: integer
                                        - type: string
                                        pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"
                                    requests:
                                      type: object
                                      additionalProperties:
                                        x-kubernetes-int-or-string: true
                                        anyOf:
                                        - type: integer
                                        - type: string
                                        pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"
                                selector:
                                  type: object
                                  properties:
                                    matchExpressions:
                                      type: array
                                      items:
                                        type: object
                                        properties:
                                          key:
                                            type: string
                                          operator:
                                            type: string
                                          values:
                                            type: array
                                            items:
                                              type: string
                                        required:
                                        - key
                                        - operator
                                    matchLabels:
                                      type: object
                                      additionalProperties:
                                        type: string
                                storageClassName:
                                  type: string
                                volumeAttributesClassName:
                                  type: string
                                volumeMode:
                                  type: string
                                volumeName:
                                  type: string
                          required:
                          - spec
                    fc:
                      type: object
                      properties:
                        fsType:
                          type: string
                        lun:
                          type: integer
                          format: int32
                        readOnly:
                          type: boolean
                        targetWWNs:
                          type: array
                          items:
                            type: string
                        wwids:
                          type: array
                          items:
                            type: string
                    flexVolume:
                      type: object
                      properties:
                        driver:
                          type: string
                        fsType:
                          type: string
                        options:
                          type: object
                          additionalProperties:
                            type: string
                        readOnly:
                          type: boolean
                        secretRef:
                          type: object
                          properties:
                            name:
                              type: string
                      required:
                      - driver
                    flocker:
                      type: object
                      properties:
                        datasetName:
                          type: string
                        datasetUUID:
                          type: string
                    gcePersistentDisk:
                      type: object
                      properties:
                        fsType:
                          type: string
                        partition:
                          type: integer
                          format: int32
                        pdName:
                          type: string
                        readOnly:
                          type: boolean
                      required:
                      - pdName
                    gitRepo:
                      type: object
                      properties:
                        directory:
                          type: string
                        repository:
                          type: string
                        revision:
                          type: string
                      required:
                      - repository
                    glusterfs:
                      type: object
                      properties:
                        endpoints:
                          type: string
                        path:
                          type: string
                        readOnly:
                          type: boolean
                      required:
                      - endpoints
                      - path
                    hostPath:
                      type: object
                      properties:
                        path:
                          type: string
                        type:
                          type: string
                      required:
                      - path
                    image:
                      type: object
                      properties:
                        pullPolicy:
                          type: string
                        reference:
                          type: string
                    iscsi:
                      type: object
                      properties:
                        chapAuthDiscovery:
                          type: boolean
                        chapAuthSession:
                          type: boolean
                        fsType:
                          type: string
                        initiatorName:
                          type: string
                        iqn:
                          type: string
                        iscsiInterface:
                          type: string
                        lun:
                          type: integer
                          format: int32
                        portals:
                          type: array
                          items:
                            type: string
                        readOnly:
                          type: boolean
                        secretRef:
                          type: object
                          properties:
                            name:
                              type: string
                        targetPortal:
                          type: string
                      required:
                      - iqn
                      - lun
                      - targetPortal
                    name:
                      type: string
                    nfs:
                      type: object
                      properties:
                        path:
                          type: string
                        readOnly:
                          type: boolean
                        server:
                          type: string
                      required:
                      - path
                      - server
                    persistentVolumeClaim:
                      type: object
                      properties:
                        claimName:
                          type: string
                        readOnly:
                          type: boolean
                      required:
                      - claimName
                    photonPersistentDisk:
                      type: object
                      properties:
                        fsType:
                          type: string
                        pdID:
                          type: string
                      required:
                      - pdID
                    portworxVolume:
                      type: object
                      properties:
                        fsType:
                          type: string
                        readOnly:
                          type: boolean
                        volumeID:
                          type: string
                      required:
                      - volumeID
                    projected:
                      type: object
                      properties:
                        defaultMode:
                          type: integer
                          format: int32
                        defaultUser:
                          type: integer
                          format: int64
                        sources:
                          type: array
                          items:
                            type: object
                            properties:
                              clusterTrustBundle:
                                type: object
                                properties:
                                  labelSelector:
                                    type: object
                                    properties:
                                      matchExpressions:
                                        type: array
                                        items:
                                          type: object
                                          properties:
                                            key:
                                              type: string
                                            operator:
                                              type: string
                                            values:
                                              type: array
                                              items:
                                                type: string
                                          required:
                                          - key
                                          - operator
                                      matchLabels:
                                        type: object
                                        additionalProperties:
                                          type: string
                                  name:
                                    type: string
                                  optional:
                                    type: boolean
                                  path:
                                    type: string
                                  signerName:
                                    type: string
                                  user:
                                    type: integer
                                    format: int64
                                required:
                                - path
                              configMap:
                                type: object
                                properties:
                                  items:
                                    type: array
                                    items:
                                      type: object
                                      properties:
                                        key:
                                          type: string
                                        mode:
                                          type: integer
                                          format: int32
                                        path:
                                          type: string
                                        user:
                                          type: integer
                                          format: int64
                                      required:
                                      - key
                                      - path
                                  name:
                                    type: string
                                  optional:
                                    type: boolean
                              downwardAPI:
                                type: object
                                properties:
                                  items:
                                    type: array
                                    items:
                                      type: object
                                      properties:
                                        fieldRef:
                                          type: object
                                          properties:
                                            apiVersion:
                                              type: string
                                            fieldPath:
                                              type: string
                                          required:
                                          - fieldPath
                                        mode:
                                          type: integer
                                          format: int32
                                        path:
                                          type: string
                                        resourceFieldRef:
                                          type: object
                                          properties:
                                            containerName:
                                              type: string
                                            divisor:
                                              x-kubernetes-int-or-string: true
                                              anyOf:
                                              - type: integer
                                              - type: string
                                              pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"
                                            resource:
                                              type: string
                                          required:
                                          - resource
                                        user:
                                          type: integer
                                          format: int64
                                      required:
                                      - path
                              podCertificate:
                                type: object
                                properties:
                                  certificateChainPath:
                                    type: string
                                  credentialBundlePath:
                                    type: string
                                  keyPath:
                                    type: string
                                  keyType:
                                    type: string
                                  maxExpirationSeconds:
                                    type: integer
                                    format: int32
                                  signerName:
                                    type: string
                                  user:
                                    type: integer
                                    format: int64
                                  userAnnotations:
                                    type: object
                                    additionalProperties:
                                      type: string
                                required:
                                - keyType
                                - signerName
                              secret:
                                type: object
                                properties:
                                  items:
                                    type: array
                                    items:
                                      type: object
                                      properties:
                                        key:
                                          type: string
                                        mode:
                                          type: integer
                                          format: int32
                                        path:
                                          type: string
                                        user:
                                          type: integer
                                          format: int64
                                      required:
                                      - key
                                      - path
                                  name:
                                    type: string
                                  optional:
                                    type: boolean
                              serviceAccountToken:
                                type: object
                                properties:
                                  audience:
                                    type: string
                                  expirationSeconds:
                                    type: integer
                                    format: int64
                                  path:
                                    type: string
                                  user:
                                    type: integer
                                    format: int64
                                required:
                                - path
                    quobyte:
                      type: object
                      properties:
                        group:
                          type: string
                        readOnly:
                          type: boolean
                        registry:
                          type: string
                        tenant:
                          type: string
                        user:
                          type: string
                        volume:
                          type: string
                      required:
                      - registry
                      - volume
                    rbd:
                      type: object
                      properties:
                        fsType:
                          type: string
                        image:
                          type: string
                        keyring:
                          type: string
                        monitors:
                          type: array
                          items:
                            type: string
                        pool:
                          type: string
                        readOnly:
                          type: boolean
                        secretRef:
                          type: object
                          properties:
                            name:
                              type: string
                        user:
                          type: string
                      required:
                      - image
                      - monitors
                    scaleIO:
                      type: object
                      properties:
                        fsType:
                          type: string
                        gateway:
                          type: string
                        protectionDomain:
                          type: string
                        readOnly:
                          type: boolean
                        secretRef:
                          type: object
                          properties:
                            name:
                              type: string
                        sslEnabled:
                          type: boolean
                        storageMode:
                          type: string
                        storagePool:
                          type: string
                        system:
                          type: string
                        volumeName:
                          type: string
                      required:
                      - gateway
                      - secretRef
                      - system
                    secret:
                      type: object
                      properties:
                        defaultMode:
                          type: integer
                          format: int32
                        defaultUser:
                          type: integer
                          format: int64
                        items:
                          type: array
                          items:
                            type: object
                            properties:
                              key:
                                type: string
                              mode:
                                type: integer
                                format: int32
                              path:
                                type: string
                              user:
                                type: integer
                                format: int64
                            required:
                            - key
                            - path
                        optional:
                          type: boolean
                        secretName:
                          type: string
                    storageos:
                      type: object
                      properties:
                        fsType:
                          type: string
                        readOnly:
                          type: boolean
                        secretRef:
                          type: object
                          properties:
                            name:
                              type: string
                        volumeName:
                          type: string
                        volumeNamespace:
                          type: string
                    vsphereVolume:
                      type: object
                      properties:
                        fsType:
                          type: string
                        storagePolicyID:
                          type: string
                        storagePolicyName:
                          type: string
                        volumePath:
                          type: string
                      required:
                      - volumePath
                  required:
                  - name
              volumeMounts:
                type: array
                items:
                  type: object
                  properties:
                    bindMountOptions:
                      type: array
                      items:
                        type: string
                    mountPath:
                      type: string
                    mountPropagation:
                      type: string
                    name:
                      type: string
                    readOnly:
                      type: boolean
                    recursiveReadOnly:
                      type: string
                    subPath:
                      type: string
                    subPathExpr:
                      type: string
                  required:
                  - mountPath
                  - name
              initContainers:
                type: array
                items:
                  type: object
                  properties:
                    args:
                      type: array
                      items:
                        type: string
                    command:
                      type: array
                      items:
                        type: string
                    env:
                      type: array
                      items:
                        type: object
                        properties:
                          name:
                            type: string
                          value:
                            type: string
                          valueFrom:
                            type: object
                            properties:
                              configMapKeyRef:
                                type: object
                                properties:
                                  key:
                                    type: string
                                  name:
                                    type: string
                                  optional:
                                    type: boolean
                                required:
                                - key
                              fieldRef:
                                type: object
                                properties:
                                  apiVersion:
                                    type: string
                                  fieldPath:
                                    type: string
                                required:
                                - fieldPath
                              fileKeyRef:
                                type: object
                                properties:
                                  key:
                                    type: string
                                  optional:
                                    type: boolean
                                  path:
                                    type: string
                                  volumeName:
                                    type: string
                                required:
                                - key
                                - path
                                - volumeName
                              resourceFieldRef:
                                type: object
                                properties:
                                  containerName:
                                    type: string
                                  divisor:
                                    x-kubernetes-int-or-string: true
                                    anyOf:
                                    - type: integer
                                    - type: string
                                    pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"
                                  resource:
                                    type: string
                                required:
                                - resource
                              secretKeyRef:
                                type: object
                                properties:
                                  key:
                                    type: string
                                  name:
                                    type: string
                                  optional:
                                    type: boolean
                                required:
                                - key
                        required:
                        - name
                    envFrom:
                      type: array
                      items:
                        type: object
                        properties:
                          configMapRef:
                            type: object
                            properties:
                              name:
                                type: string
                              optional:
                                type: boolean
                          prefix:
                            type: string
                          secretRef:
                            type: object
                            properties:
                              name:
                                type: string
                              optional:
                                type: boolean
                    image:
                      type: string
                    imagePullPolicy:
                      type: string
                    lifecycle:
                      type: object
                      properties:
                        postStart:
                          type: object
                          properties:
                            exec:
                              type: object
                              properties:
                                command:
                                  type: array
                                  items:
                                    type: string
                            httpGet:
                              type: object
                              properties:
                                host:
                                  type: string
                                httpHeaders:
                                  type: array
                                  items:
                                    type: object
                                    properties:
                                      name:
                                        type: string
                                      value:
                                        type: string
                                    required:
                                    - name
                                    - value
                                path:
                                  type: string
                                port:
                                  x-kubernetes-int-or-string: true
                                protocol:
                                  type: string
                                scheme:
                                  type: string
                              required:
                              - port
                            sleep:
                              type: object
                              properties:
                                seconds:
                                  type: integer
                                  format: int64
                              required:
                              - seconds
                            tcpSocket:
                              type: object
                              properties:
                                host:
                                  type: string
                                port:
                                  x-kubernetes-int-or-string: true
                              required:
                              - port
                        preStop:
                          type: object
                          properties:
                            exec:
                              type: object
                              properties:
                                command:
                                  type: array
                                  items:
                                    type: string
                            httpGet:
                              type: object
                              properties:
                                host:
                                  type: string
                                httpHeaders:
                                  type: array
                                  items:
                                    type: object
                                    properties:
                                      name:
                                        type: string
                                      value:
                                        type: string
                                    required:
                                    - name
                                    - value
                                path:
                                  type: string
                                port:
                                  x-kubernetes-int-or-string: true
                                protocol:
                                  type: string
                                scheme:
                                  type: string
                              required:
                              - port
                            sleep:
                              type: object
                              properties:
                                seconds:
                                  type: integer
                                  format: int64
                              required:
                              - seconds
                            tcpSocket:
                              type: object
                              properties:
                                host:
                                  type: string
                                port:
                                  x-kubernetes-int-or-string: true
                              required:
                              - port
                        stopSignal:
                          type: string
                    livenessProbe:
                      type: object
                      properties:
                        exec:
                          type: object
                          properties:
                            command:
                              type: array
                              items:
                                type: string
                        failureThreshold:
                          type: integer
                          format: int32
                        grpc:
                          type: object
                          properties:
                            mode:
                              type: string
                            port:
                              type: integer
                              format: int32
                            service:
                              type: string
                          required:
                          - port
                        httpGet:
                          type: object
                          properties:
                            host:
                              type: string
                            httpHeaders:
                              type: array
                              items:
                                type: object
                                properties:
                                  name:
                                    type: string
                                  value:
                                    type: string
                                required:
                                - name
                                - value
                            path:
                              type: string
                            port:
                              x-kubernetes-int-or-string: true
                            protocol:
                              type: string
                            scheme:
                              type: string
                          required:
                          - port
                        initialDelaySeconds:
                          type: integer
                          format: int32
                        periodSeconds:
                          type: integer
                          format: int32
                        successThreshold:
                          type: integer
                          format: int32
                        tcpSocket:
                          type: object
                          properties:
                            host:
                              type: string
                            port:
                              x-kubernetes-int-or-string: true
                          required:
                          - port
                        terminationGracePeriodSeconds:
                          type: integer
                          format: int64
                        timeoutSeconds:
                          type: integer
                          format: int32
                    name:
                      type: string
                    ports:
                      type: array
                      items:
                        type: object
                        properties:
                          containerPort:
                            type: integer
                            format: int32
                          hostIP:
                            type: string
                          hostPort:
                            type: integer
                            format: int32
                          name:
                            type: string
                          protocol:
                            type: string
                        required:
                        - containerPort
                    readinessProbe:
                      type: object
                      properties:
                        exec:
                          type: object
                          properties:
                            command:
                              type: array
                              items:
                                type: string
                        failureThreshold:
                          type: integer
                          format: int32
                        grpc:
                          type: object
                          properties:
                            mode:
                              type: string
                            port:
                              type: integer
                              format: int32
                            service:
                              type: string
                          required:
                          - port
                        httpGet:
                          type: object
                          properties:
                            host:
                              type: string
                            httpHeaders:
                              type: array
                              items:
                                type: object
                                properties:
                                  name:
                                    type: string
                                  value:
                                    type: string
                                required:
                                - name
                                - value
                            path:
                              type: string
                            port:
                              x-kubernetes-int-or-string: true
                            protocol:
                              type: string
                            scheme:
                              type: string
                          required:
                          - port
                        initialDelaySeconds:
                          type: integer
                          format: int32
                        periodSeconds:
                          type: integer
                          format: int32
                        successThreshold:
                          type: integer
                          format: int32
                        tcpSocket:
                          type: object
                          properties:
                            host:
                              type: string
                            port:
                              x-kubernetes-int-or-string: true
                          required:
                          - port
                        terminationGracePeriodSeconds:
                          type: integer
                          format: int64
                        timeoutSeconds:
                          type: integer
                          format: int32
                    resizePolicy:
                      type: array
                      items:
                        type: object
                        properties:
                          resourceName:
                            type: string
                          restartPolicy:
                            type: string
                        required:
                        - resourceName
                        - restartPolicy
                    resources:
                      type: object
                      properties:
                        claims:
                          type: array
                          items:
                            type: object
                            properties:
                              name:
                                type: string
                              request:
                                type: string
                            required:
                            - name
                        limits:
                          type: object
                          additionalProperties:
                            x-kubernetes-int-or-string: true
                            anyOf:
                            - type: integer
                            - type: string
                            pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"
                        requests:
                          type: object
                          additionalProperties:
                            x-kubernetes-int-or-string: true
                            anyOf:
                            - type: integer
                            - type: string
                            pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"
                    restartPolicy:
                      type: string
                    restartPolicyRules:
                      type: array
                      items:
                        type: object
                        properties:
                          action:
                            type: string
                          exitCodes:
                            type: object
                            properties:
                              operator:
                                type: string
                              values:
                                type: array
                                items:
                                  type: integer
                                  format: int32
                            required:
                            - operator
                        required:
                        - action
                    securityContext:
                      type: object
                      properties:
                        allowPrivilegeEscalation:
                          type: boolean
                        appArmorProfile:
                          type: object
                          properties:
                            localhostProfile:
                              type: string
                            type:
                              type: string
                          required:
                          - type
                        capabilities:
                          type: object
                          properties:
                            add:
                              type: array
                              items:
                                type: string
                            drop:
                              type: array
                              items:
                                type: string
                        privileged:
                          type: boolean
                        procMount:
                          type: string
                        readOnlyRootFilesystem:
                          type: boolean
                        runAsGroup:
                          type: integer
                          format: int64
                        runAsNonRoot:
                          type: boolean
                        runAsUser:
                          type: integer
                          format: int64
                        seLinuxOptions:
                          type: object
                          properties:
                            level:
                              type: string
                            role:
                              type: string
                            type:
                              type: string
                            user:
                              type: string
                        seccompProfile:
                          type: object
                          properties:
                            localhostProfile:
                              type: string
                            type:
                              type: string
                          required:
                          - type
                        windowsOptions:
                          type: object
                          properties:
                            gmsaCredentialSpec:
                              type: string
                            gmsaCredentialSpecName:
                              type: string
                            hostProcess:
                              type: boolean
                            runAsUserName:
                              type: string
                    startupProbe:
                      type: object
                      properties:
                        exec:
                          type: object
                          properties:
                            command:
                              type: array
                              items:
                                type: string
                        failureThreshold:
                          type: integer
                          format: int32
                        grpc:
                          type: object
                          properties:
                            mode:
                              type: string
                            port:
                              type: integer
                              format: int32
                            service:
                              type: string
                          required:
                          - port
                        httpGet:
                          type: object
                          properties:
                            host:
                              type: string
                            httpHeaders:
                              type: array
                              items:
                                type: object
                                properties:
                                  name:
                                    type: string
                                  value:
                                    type: string
                                required:
                                - name
                                - value
                            path:
                              type: string
                            port:
                              x-kubernetes-int-or-string: true
                            protocol:
                              type: string
                            scheme:
                              type: string
                          required:
                          - port
                        initialDelaySeconds:
                          type: integer
                          format: int32
                        periodSeconds:
                          type: integer
                          format: int32
                        successThreshold:
                          type: integer
                          format: int32
                        tcpSocket:
                          type: object
                          properties:
                            host:
                              type: string
                            port:
                              x-kubernetes-int-or-string: true
                          required:
                          - port
                        terminationGracePeriodSeconds:
                          type: integer
                          format: int64
                        timeoutSeconds:
                          type: integer
                          format: int32
                    stdin:
                      type: boolean
                    stdinOnce:
                      type: boolean
                    terminationMessagePath:
                      type: string
                    terminationMessagePolicy:
                      type: string
                    tty:
                      type: boolean
                    volumeDevices:
                      type: array
                      items:
                        type: object
                        properties:
                          devicePath:
                            type: string
                          name:
                            type: string
                        required:
                        - devicePath
                        - name
                    volumeMounts:
                      type: array
                      items:
                        type: object
                        properties:
                          bindMountOptions:
                            type: array
                            items:
                              type: string
                          mountPath:
                            type: string
                          mountPropagation:
                            type: string
                          name:
                            type: string
                          readOnly:
                            type: boolean
                          recursiveReadOnly:
                            type: string
                          subPath:
                            type: string
                          subPathExpr:
                            type: string
                        required:
                        - mountPath
                        - name
                    workingDir:
                      type: string
                  required:
                  - name
              additionalContainers:
                type: array
                items:
                  type: object
                  properties:
                    args:
                      type: array
                      items:
                        type: string
                    command:
                      type: array
                      items:
                        type: string
                    env:
                      type: array
                      items:
                        type: object
                        properties:
                          name:
                            type: string
                          value:
                            type: string
                          valueFrom:
                            type: object
                            properties:
                              configMapKeyRef:
                                type: object
                                properties:
                                  key:
                                    type: string
                                  name:
                                    type: string
                                  optional:
                                    type: boolean
                                required:
                                - key
                              fieldRef:
                                type: object
                                properties:
                                  apiVersion:
                                    type: string
                                  fieldPath:
                                    type: string
                                required:
                                - fieldPath
                              fileKeyRef:
                                type: object
                                properties:
                                  key:
                                    type: string
                                  optional:
                                    type: boolean
                                  path:
                                    type: string
                                  volumeName:
                                    type: string
                                required:
                                - key
                                - path
                                - volumeName
                              resourceFieldRef:
                                type: object
                                properties:
                                  containerName:
                                    type: string
                                  divisor:
                                    x-kubernetes-int-or-string: true
                                    anyOf:
                                    - type: integer
                                    - type: string
                                    pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"
                                  resource:
                                    type: string
                                required:
                                - resource
                              secretKeyRef:
                                type: object
                                properties:
                                  key:
                                    type: string
                                  name:
                                    type: string
                                  optional:
                                    type: boolean
                                required:
                                - key
                        required:
                        - name
                    envFrom:
                      type: array
                      items:
                        type: object
                        properties:
                          configMapRef:
                            type: object
                            properties:
                              name:
                                type: string
                              optional:
                                type: boolean
                          prefix:
                            type: string
                          secretRef:
                            type: object
                            properties:
                              name:
                                type: string
                              optional:
                                type: boolean
                    image:
                      type: string
                    imagePullPolicy:
                      type: string
                    lifecycle:
                      type: object
                      properties:
                        postStart:
                          type: object
                          properties:
                            exec:
                              type: object
                              properties:
                                command:
                                  type: array
                                  items:
                                    type: string
                            httpGet:
                              type: object
                              properties:
                                host:
                                  type: string
                                httpHeaders:
                                  type: array
                                  items:
                                    type: object
                                    properties:
                                      name:
                                        type: string
                                      value:
                                        type: string
                                    required:
                                    - name
                                    - value
                                path:
                                  type: string
                                port:
                                  x-kubernetes-int-or-string: true
                                protocol:
                                  type: string
                                scheme:
                                  type: string
                              required:
                              - port
                            sleep:
                              type: object
                              properties:
                                seconds:
                                  type: integer
                                  format: int64
                              required:
                              - seconds
                            tcpSocket:
                              type: object
                              properties:
                                host:
                                  type: string
                                port:
                                  x-kubernetes-int-or-string: true
                              required:
                              - port
                        preStop:
                          type: object
                          properties:
                            exec:
                              type: object
                              properties:
                                command:
                                  type: array
                                  items:
                                    type: string
                            httpGet:
                              type: object
                              properties:
                                host:
                                  type: string
                                httpHeaders:
                                  type: array
                                  items:
                                    type: object
                                    properties:
                                      name:
                                        type: string
                                      value:
                                        type: string
                                    required:
                                    - name
                                    - value
                                path:
                                  type: string
                                port:
                                  x-kubernetes-int-or-string: true
                                protocol:
                                  type: string
                                scheme:
                                  type: string
                              required:
                              - port
                            sleep:
                              type: object
                              properties:
                                seconds:
                                  type: integer
                                  format: int64
                              required:
                              - seconds
                            tcpSocket:
                              type: object
                              properties:
                                host:
                                  type: string
                                port:
                                  x-kubernetes-int-or-string: true
                              required:
                              - port
                        stopSignal:
                          type: string
                    livenessProbe:
                      type: object
                      properties:
                        exec:
                          type: object
                          properties:
                            command:
                              type: array
                              items:
                                type: string
                        failureThreshold:
                          type: integer
                          format: int32
                        grpc:
                          type: object
                          properties:
                            mode:
                              type: string
                            port:
                              type: integer
                              format: int32
                            service:
                              type: string
                          required:
                          - port
                        httpGet:
                          type: object
                          properties:
                            host:
                              type: string
                            httpHeaders:
                              type: array
                              items:
                                type: object
                                properties:
                                  name:
                                    type: string
                                  value:
                                    type: string
                                required:
                                - name
                                - value
                            path:
                              type: string
                            port:
                              x-kubernetes-int-or-string: true
                            protocol:
                              type: string
                            scheme:
                              type: string
                          required:
                          - port
                        initialDelaySeconds:
                          type: integer
                          format: int32
                        periodSeconds:
                          type: integer
                          format: int32
                        successThreshold:
                          type: integer
                          format: int32
                        tcpSocket:
                          type: object
                          properties:
                            host:
                              type: string
                            port:
                              x-kubernetes-int-or-string: true
                          required:
                          - port
                        terminationGracePeriodSeconds:
                          type: integer
                          format: int64
                        timeoutSeconds:
                          type: integer
                          format: int32
                    name:
                      type: string
                    ports:
                      type: array
                      items:
                        type: object
                        properties:
                          containerPort:
                            type: integer
                            format: int32
                          hostIP:
                            type: string
                          hostPort:
                            type: integer
                            format: int32
                          name:
                            type: string
                          protocol:
                            type: string
                        required:
                        - containerPort
                    readinessProbe:
                      type: object
                      properties:
                        exec:
                          type: object
                          properties:
                            command:
                              type: array
                              items:
                                type: string
                        failureThreshold:
                          type: integer
                          format: int32
                        grpc:
                          type: object
                          properties:
                            mode:
                              type: string
                            port:
                              type: integer
                              format: int32
                            service:
                              type: string
                          required:
                          - port
                        httpGet:
                          type: object
                          properties:
                            host:
                              type: string
                            httpHeaders:
                              type: array
                              items:
                                type: object
                                properties:
                                  name:
                                    type: string
                                  value:
                                    type: string
                                required:
                                - name
                                - value
                            path:
                              type: string
                            port:
                              x-kubernetes-int-or-string: true
                            protocol:
                              type: string
                            scheme:
                              type: string
                          required:
                          - port
                        initialDelaySeconds:
                          type: integer
                          format: int32
                        periodSeconds:
                          type: integer
                          format: int32
                        successThreshold:
                          type: integer
                          format: int32
                        tcpSocket:
                          type: object
                          properties:
                            host:
                              type: string
                            port:
                              x-kubernetes-int-or-string: true
                          required:
                          - port
                        terminationGracePeriodSeconds:
                          type: integer
                          format: int64
                        timeoutSeconds:
                          type: integer
                          format: int32
                    resizePolicy:
                      type: array
                      items:
                        type: object
                        properties:
                          resourceName:
                            type: string
                          restartPolicy:
                            type: string
                        required:
                        - resourceName
                        - restartPolicy
                    resources:
                      type: object
                      properties:
                        claims:
                          type: array
                          items:
                            type: object
                            properties:
                              name:
                                type: string
                              request:
                                type: string
                            required:
                            - name
                        limits:
                          type: object
                          additionalProperties:
                            x-kubernetes-int-or-string: true
                            anyOf:
                            - type: integer
                            - type: string
                            pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"
                        requests:
                          type: object
                          additionalProperties:
                            x-kubernetes-int-or-string: true
                            anyOf:
                            - type: integer
                            - type: string
                            pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"
                    restartPolicy:
                      type: string
                    restartPolicyRules:
                      type: array
                      items:
                        type: object
                        properties:
                          action:
                            type: string
                          exitCodes:
                            type: object
                            properties:
                              operator:
                                type: string
                              values:
                                type: array
                                items:
                                  type: integer
                                  format: int32
                            required:
                            - operator
                        required:
                        - action
                    securityContext:
                      type: object
                      properties:
                        allowPrivilegeEscalation:
                          type: boolean
                        appArmorProfile:
                          type: object
                          properties:
                            localhostProfile:
                              type: string
                            type:
                              type: string
                          required:
                          - type
                        capabilities:
                          type: object
                          properties:
                            add:
                              type: array
                              items:
                                type: string
                            drop:
                              type: array
                              items:
                                type: string
                        privileged:
                          type: boolean
                        procMount:
                          type: string
                        readOnlyRootFilesystem:
                          type: boolean
                        runAsGroup:
                          type: integer
                          format: int64
                        runAsNonRoot:
                          type: boolean
                        runAsUser:
                          type: integer
                          format: int64
                        seLinuxOptions:
                          type: object
                          properties:
                            level:
                              type: string
                            role:
                              type: string
                            type:
                              type: string
                            user:
                              type: string
                        seccompProfile:
                          type: object
                          properties:
                            localhostProfile:
                              type: string
                            type:
                              type: string
                          required:
                          - type
                        windowsOptions:
                          type: object
                          properties:
                            gmsaCredentialSpec:
                              type: string
                            gmsaCredentialSpecName:
                              type: string
                            hostProcess:
                              type: boolean
                            runAsUserName:
                              type: string
                    startupProbe:
                      type: object
                      properties:
                        exec:
                          type: object
                          properties:
                            command:
                              type: array
                              items:
                                type: string
                        failureThreshold:
                          type: integer
                          format: int32
                        grpc:
                          type: object
                          properties:
                            mode:
                              type: string
                            port:
                              type: integer
                              format: int32
                            service:
                              type: string
                          required:
                          - port
                        httpGet:
                          type: object
                          properties:
                            host:
                              type: string
                            httpHeaders:
                              type: array
                              items:
                                type: object
                                properties:
                                  name:
                                    type: string
                                  value:
                                    type: string
                                required:
                                - name
                                - value
                            path:
                              type: string
                            port:
                              x-kubernetes-int-or-string: true
                            protocol:
                              type: string
                            scheme:
                              type: string
                          required:
                          - port
                        initialDelaySeconds:
                          type: integer
                          format: int32
                        periodSeconds:
                          type: integer
                          format: int32
                        successThreshold:
                          type: integer
                          format: int32
                        tcpSocket:
                          type: object
                          properties:
                            host:
                              type: string
                            port:
                              x-kubernetes-int-or-string: true
                          required:
                          - port
                        terminationGracePeriodSeconds:
                          type: integer
                          format: int64
                        timeoutSeconds:
                          type: integer
                          format: int32
                    stdin:
                      type: boolean
                    stdinOnce:
                      type: boolean
                    terminationMessagePath:
                      type: string
                    terminationMessagePolicy:
                      type: string
                    tty:
                      type: boolean
                    volumeDevices:
                      type: array
                      items:
                        type: object
                        properties:
                          devicePath:
                            type: string
                          name:
                            type: string
                        required:
                        - devicePath
                        - name
                    volumeMounts:
                      type: array
                      items:
                        type: object
                        properties:
                          bindMountOptions:
                            type: array
                            items:
                              type: string
                          mountPath:
                            type: string
                          mountPropagation:
                            type: string
                          name:
                            type: string
                          readOnly:
                            type: boolean
                          recursiveReadOnly:
                            type: string
                          subPath:
                            type: string
                          subPathExpr:
                            type: string
                        required:
                        - mountPath
                        - name
                    workingDir:
                      type: string
                  required:
                  - name
              lifecycle:
                type: object
                properties:
                  postStart:
                    type: object
                    properties:
                      exec:
                        type: object
                        properties:
                          command:
                            type: array
                            items:
                              type: string
                      httpGet:
                        type: object
                        properties:
                          host:
                            type: string
                          httpHeaders:
                            type: array
                            items:
                              type: object
                              properties:
                                name:
                                  type: string
                                value:
                                  type: string
                              required:
                              - name
                              - value
                          path:
                            type: string
                          port:
                            x-kubernetes-int-or-string: true
                          protocol:
                            type: string
                          scheme:
                            type: string
                        required:
                        - port
                      sleep:
                        type: object
                        properties:
                          seconds:
                            type: integer
                            format: int64
                        required:
                        - seconds
                      tcpSocket:
                        type: object
                        properties:
                          host:
                            type: string
                          port:
                            x-kubernetes-int-or-string: true
                        required:
                        - port
                  preStop:
                    type: object
                    properties:
                      exec:
                        type: object
                        properties:
                          command:
                            type: array
                            items:
                              type: string
                      httpGet:
                        type: object
                        properties:
                          host:
                            type: string
                          httpHeaders:
                            type: array
                            items:
                              type: object
                              properties:
                                name:
                                  type: string
                                value:
                                  type: string
                              required:
                              - name
                              - value
                          path:
                            type: string
                          port:
                            x-kubernetes-int-or-string: true
                          protocol:
                            type: string
                          scheme:
                            type: string
                        required:
                        - port
                      sleep:
                        type: object
                        properties:
                          seconds:
                            type: integer
                            format: int64
                        required:
                        - seconds
                      tcpSocket:
                        type: object
                        properties:
                          host:
                            type: string
                          port:
                            x-kubernetes-int-or-string: true
                        required:
                        - port
                  stopSignal:
                    type: string
              securityContext:
                type: object
                properties:
                  allowPrivilegeEscalation:
                    type: boolean
                  appArmorProfile:
                    type: object
                    properties:
                      localhostProfile:
                        type: string
                      type:
                        type: string
                    required:
                    - type
                  capabilities:
                    type: object
                    properties:
                      add:
                        type: array
                        items:
                          type: string
                      drop:
                        type: array
                        items:
                          type: string
                  privileged:
                    type: boolean
                  procMount:
                    type: string
                  readOnlyRootFilesystem:
                    type: boolean
                  runAsGroup:
                    type: integer
                    format: int64
                  runAsNonRoot:
                    type: boolean
                  runAsUser:
                    type: integer
                    format: int64
                  seLinuxOptions:
                    type: object
                    properties:
                      level:
                        type: string
                      role:
                        type: string
                      type:
                        type: string
                      user:
                        type: string
                  seccompProfile:
                    type: object
                    properties:
                      localhostProfile:
                        type: string
                      type:
                        type: string
                    required:
                    - type
                  windowsOptions:
                    type: object
                    properties:
                      gmsaCredentialSpec:
                        type: string
                      gmsaCredentialSpecName:
                        type: string
                      hostProcess:
                        type: boolean
                      runAsUserName:
                        type: string
              podSecurityContext:
                type: object
                properties:
                  appArmorProfile:
                    type: object
                    properties:
                      localhostProfile:
                        type: string
                      type:
                        type: string
                    required:
                    - type
                  fsGroup:
                    type: integer
                    format: int64
                  fsGroupChangePolicy:
                    type: string
                  runAsGroup:
                    type: integer
                    format: int64
                  runAsNonRoot:
                    type: boolean
                  runAsUser:
                    type: integer
                    format: int64
                  seLinuxChangePolicy:
                    type: string
                  seLinuxOptions:
                    type: object
                    properties:
                      level:
                        type: string
                      role:
                        type: string
                      type:
                        type: string
                      user:
                        type: string
                  seccompProfile:
                    type: object
                    properties:
                      localhostProfile:
                        type: string
                      type:
                        type: string
                    required:
                    - type
                  supplementalGroups:
                    type: array
                    items:
                      type: integer
                      format: int64
                  supplementalGroupsPolicy:
                    type: string
                  sysctls:
                    type: array
                    items:
                      type: object
                      properties:
                        name:
                          type: string
                        value:
                          type: string
                      required:
                      - name
                      - value
                  windowsOptions:
                    type: object
                    properties:
                      gmsaCredentialSpec:
                        type: string
                      gmsaCredentialSpecName:
                        type: string
                      hostProcess:
                        type: boolean
                      runAsUserName:
                        type: string
              podAnnotations:
                type: object
                additionalProperties:
                  type: string
              podDisruptionBudget:
                type: object
                properties:
                  minAvailable:
                    x-kubernetes-int-or-string: true
                  maxUnavailable:
                    x-kubernetes-int-or-string: true
                description: The default is maxUnavailable 1.
              nodeSelector:
                type: object
                additionalProperties:
                  type: string
              affinity:
                type: object
                properties:
                  nodeAffinity:
                    type: object
                    properties:
                      preferredDuringSchedulingIgnoredDuringExecution:
                        type: array
                        items:
                          type: object
                          properties:
                            preference:
                              type: object
                              properties:
                                matchExpressions:
                                  type: array
                                  items:
                                    type: object
                                    properties:
                                      key:
                                        type: string
                                      operator:
                                        type: string
                                      values:
                                        type: array
                                        items:
                                          type: string
                                    required:
                                    - key
                                    - operator
                                matchFields:
                                  type: array
                                  items:
                                    type: object
                                    properties:
                                      key:
                                        type: string
                                      operator:
                                        type: string
                                      values:
                                        type: array
                                        items:
                                          type: string
                                    required:
                                    - key
                                    - operator
                            weight:
                              type: integer
                              format: int32
                          required:
                          - preference
                          - weight
                      requiredDuringSchedulingIgnoredDuringExecution:
                        type: object
                        properties:
                          nodeSelectorTerms:
                            type: array
                            items:
                              type: object
                              properties:
                                matchExpressions:
                                  type: array
                                  items:
                                    type: object
                                    properties:
                                      key:
                                        type: string
                                      operator:
                                        type: string
                                      values:
                                        type: array
                                        items:
                                          type: string
                                    required:
                                    - key
                                    - operator
                                matchFields:
                                  type: array
                                  items:
                                    type: object
                                    properties:
                                      key:
                                        type: string
                                      operator:
                                        type: string
                                      values:
                                        type: array
                                        items:
                                          type: string
                                    required:
                                    - key
                                    - operator
                        required:
                        - nodeSelectorTerms
                  podAffinity:
                    type: object
                    properties:
                      preferredDuringSchedulingIgnoredDuringExecution:
                        type: array
                        items:
                          type: object
                          properties:
                            podAffinityTerm:
                              type: object
                              properties:
                                labelSelector:
                                  type: object
                                  properties:
                                    matchExpressions:
                                      type: array
                                      items:
                                        type: object
                                        properties:
                                          key:
                                            type: string
                                          operator:
                                            type: string
                                          values:
                                            type: array
                                            items:
                                              type: string
                                        required:
                                        - key
                                        - operator
                                    matchLabels:
                                      type: object
                                      additionalProperties:
                                        type: string
                                matchLabelKeys:
                                  type: array
                                  items:
                                    type: string
                                mismatchLabelKeys:
                                  type: array
                                  items:
                                    type: string
                                namespaceSelector:
                                  type: object
                                  properties:
                                    matchExpressions:
                                      type: array
                                      items:
                                        type: object
                                        properties:
                                          key:
                                            type: string
                                          operator:
                                            type: string
                                          values:
                                            type: array
                                            items:
                                              type: string
                                        required:
                                        - key
                                        - operator
                                    matchLabels:
                                      type: object
                                      additionalProperties:
                                        type: string
                                namespaces:
                                  type: array
                                  items:
                                    type: string
                                topologyKey:
                                  type: string
                              required:
                              - topologyKey
                            weight:
                              type: integer
                              format: int32
                          required:
                          - podAffinityTerm
                          - weight
                      requiredDuringSchedulingIgnoredDuringExecution:
                        type: array
                        items:
                          type: object
                          properties:
                            labelSelector:
                              type: object
                              properties:
                                matchExpressions:
                                  type: array
                                  items:
                                    type: object
                                    properties:
                                      key:
                                        type: string
                                      operator:
                                        type: string
                                      values:
                                        type: array
                                        items:
                                          type: string
                                    required:
                                    - key
                                    - operator
                                matchLabels:
                                  type: object
                                  additionalProperties:
                                    type: string
                            matchLabelKeys:
                              type: array
                              items:
                                type: string
                            mismatchLabelKeys:
                              type: array
                              items:
                                type: string
                            namespaceSelector:
                              type: object
                              properties:
                                matchExpressions:
                                  type: array
                                  items:
                                    type: object
                                    properties:
                                      key:
                                        type: string
                                      operator:
                                        type: string
                                      values:
                                        type: array
                                        items:
                                          type: string
                                    required:
                                    - key
                                    - operator
                                matchLabels:
                                  type: object
                                  additionalProperties:
                                    type: string
                            namespaces:
                              type: array
                              items:
                                type: string
                            topologyKey:
                              type: string
                          required:
                          - topologyKey
                  podAntiAffinity:
                    type: object
                    properties:
                      preferredDuringSchedulingIgnoredDuringExecution:
                        type: array
                        items:
                          type: object
                          properties:
                            podAffinityTerm:
                              type: object
                              properties:
                                labelSelector:
                                  type: object
                                  properties:
                                    matchExpressions:
                                      type: array
                                      items:
                                        type: object
                                        properties:
                                          key:
                                            type: string
                                          operator:
                                            type: string
                                          values:
                                            type: array
                                            items:
                                              type: string
                                        required:
                                        - key
                                        - operator
                                    matchLabels:
                                      type: object
                                      additionalProperties:
                                        type: string
                                matchLabelKeys:
                                  type: array
                                  items:
                                    type: string
                                mismatchLabelKeys:
                                  type: array
                                  items:
                                    type: string
                                namespaceSelector:
                                  type: object
                                  properties:
                                    matchExpressions:
                                      type: array
                                      items:
                                        type: object
                                        properties:
                                          key:
                                            type: string
                                          operator:
                                            type: string
                                          values:
                                            type: array
                                            items:
                                              type: string
                                        required:
                                        - key
                                        - operator
                                    matchLabels:
                                      type: object
                                      additionalProperties:
                                        type: string
                                namespaces:
                                  type: array
                                  items:
                                    type: string
                                topologyKey:
                                  type: string
                              required:
                              - topologyKey
                            weight:
                              type: integer
                              format: int32
                          required:
                          - podAffinityTerm
                          - weight
                      requiredDuringSchedulingIgnoredDuringExecution:
                        type: array
                        items:
                          type: object
                          properties:
                            labelSelector:
                              type: object
                              properties:
                                matchExpressions:
                                  type: array
                                  items:
                                    type: object
                                    properties:
                                      key:
                                        type: string
                                      operator:
                                        type: string
                                      values:
                                        type: array
                                        items:
                                          type: string
                                    required:
                                    - key
                                    - operator
                                matchLabels:
                                  type: object
                                  additionalProperties:
                                    type: string
                            matchLabelKeys:
                              type: array
                              items:
                                type: string
                            mismatchLabelKeys:
                              type: array
                              items:
                                type: string
                            namespaceSelector:
                              type: object
                              properties:
                                matchExpressions:
                                  type: array
                                  items:
                                    type: object
                                    properties:
                                      key:
                                        type: string
                                      operator:
                                        type: string
                                      values:
                                        type: array
                                        items:
                                          type: string
                                    required:
                                    - key
                                    - operator
                                matchLabels:
                                  type: object
                                  additionalProperties:
                                    type: string
                            namespaces:
                              type: array
                              items:
                                type: string
                            topologyKey:
                              type: string
                          required:
                          - topologyKey
              tolerations:
                type: array
                items:
                  type: object
                  properties:
                    effect:
                      type: string
                    key:
                      type: string
                    operator:
                      type: string
                    tolerationSeconds:
                      type: integer
                      format: int64
                    value:
                      type: string
              topologySpreadConstraints:
                type: array
                items:
                  type: object
                  properties:
                    labelSelector:
                      type: object
                      properties:
                        matchExpressions:
                          type: array
                          items:
                            type: object
                            properties:
                              key:
                                type: string
                              operator:
                                type: string
                              values:
                                type: array
                                items:
                                  type: string
                            required:
                            - key
                            - operator
                        matchLabels:
                          type: object
                          additionalProperties:
                            type: string
                    matchLabelKeys:
                      type: array
                      items:
                        type: string
                    maxSkew:
                      type: integer
                      format: int32
                    minDomains:
                      type: integer
                      format: int32
                    nodeAffinityPolicy:
                      type: string
                    nodeTaintsPolicy:
                      type: string
                    topologyKey:
                      type: string
                    whenUnsatisfiable:
                      type: string
                  required:
                  - maxSkew
                  - topologyKey
                  - whenUnsatisfiable
              priorityClassName:
                type: string
              terminationGracePeriodSeconds:
                type: integer
                format: int64
              hostNetwork:
                type: boolean
              hostPID:
                type: boolean
              hostUsers:
                type: boolean
              hostAliases:
                type: array
                items:
                  type: object
                  properties:
                    hostnames:
                      type: array
                      items:
                        type: string
                    ip:
                      type: string
                  required:
                  - ip
              shareProcessNamespace:
                type: boolean
              dnsPolicy:
                type: string
              podDnsConfig:
                type: object
                properties:
                  nameservers:
                    type: array
                    items:
                      type: string
                  options:
                    type: array
                    items:
                      type: object
                      properties:
                        name:
                          type: string
                        value:
                          type: string
                  searches:
                    type: array
                    items:
                      type: string
              ipFamilies:
                type: array
                items:
                  type: string
              ipFamilyPolicy:
                type: string
                default: SingleStack
              trafficDistribution:
                type: string
              sessionAffinity:
                type: string
              sessionAffinityConfig:
                type: object
                properties:
                  clientIP:
                    type: object
                    properties:
                      timeoutSeconds:
                        type: integer
                        format: int32
              networkPolicy:
                type: object
                properties:
                  enabled:
                    type: boolean
                    description: Create a NetworkPolicy that admits traffic to the container's ports.
              observability:
                type: object
                properties:
                  metrics:
                    type: object
                    properties:
                      enableMetrics:
                        type: boolean
                        description: Create a ServiceMonitor, or for a sidecar a PodMonitor.
                      disablePrometheusAnnotations:
                        type: boolean
                        description: Leave the prometheus.io annotations off the pods.
                      extraLabels:
                        type: object
                        additionalProperties:
                          type: string
                        description: Labels for the monitor.
              mode:
                type: string
                enum:
                - daemonset
                - deployment
                - sidecar
                - statefulset
                description: The default is deployment. It cannot be changed.
              config:
                type: object
                properties:
                  receivers:
                    type: object
                    description: The schema of a mapping with any content.
                    x-kubernetes-preserve-unknown-fields: true
                  exporters:
                    type: object
                    description: The schema of a mapping with any content.
                    x-kubernetes-preserve-unknown-fields: true
                  processors:
                    type: object
                    description: The schema of a mapping with any content.
                    x-kubernetes-preserve-unknown-fields: true
                  connectors:
                    type: object
                    description: The schema of a mapping with any content.
                    x-kubernetes-preserve-unknown-fields: true
                  extensions:
                    type: object
                    description: The schema of a mapping with any content.
                    x-kubernetes-preserve-unknown-fields: true
                  service:
                    type: object
                    properties:
                      extensions:
                        type: array
                        items:
                          type: string
                      telemetry:
                        type: object
                        description: The schema of a mapping with any content.
                        x-kubernetes-preserve-unknown-fields: true
                      pipelines:
                        type: object
                        additionalProperties:
                          type: object
                          properties:
                            receivers:
                              type: array
                              items:
                                type: string
                            processors:
                              type: array
                              items:
                                type: string
                            exporters:
                              type: array
                              items:
                                type: string
                          required:
                          - receivers
                          - exporters
                        x-kubernetes-preserve-unknown-fields: true
                    required:
                    - pipelines
                required:
                - receivers
                - exporters
                - service
                description: The collector's own configuration.
                x-kubernetes-preserve-unknown-fields: true
              configVersions:
                type: integer
                format: int64
                description: How many earlier ConfigMaps to keep.
                minimum: 1
                default: 3
              configmaps:
                type: array
                items:
                  type: object
                  properties:
                    name:
                      type: string
                    mountpath:
                      type: string
                  required:
                  - name
                  - mountpath
                description: ConfigMaps to mount under /var/conf.
              command:
                type: array
                items:
                  type: string
                minItems: 1
              upgradeStrategy:
                type: string
                enum:
                - automatic
                - none
              autoscaler:
                type: object
                properties:
                  minReplicas:
                    type: integer
                    format: int32
                    minimum: 1
                  maxReplicas:
                    type: integer
                    format: int32
                    minimum: 1
                  targetCPUUtilization:
                    type: integer
                    format: int32
                    description: In percent. The default is 90 if there is no memory target either.
                    minimum: 1
                  targetMemoryUtilization:
                    type: integer
                    format: int32
                    minimum: 1
                  metrics:
                    type: array
                    items:
                      type: object
                      properties:
                        type:
                          type: string
                          description: Only Pods is supported.
                        pods:
                          type: object
                          properties:
                            metric:
                              type: object
                              properties:
                                name:
                                  type: string
                                selector:
                                  type: object
                                  properties:
                                    matchExpressions:
                                      type: array
                                      items:
                                        type: object
                                        properties:
                                          key:
                                            type: string
                                          operator:
                                            type: string
                                          values:
                                            type: array
                                            items:
                                              type: string
                                        required:
                                        - key
                                        - operator
                                    matchLabels:
                                      type: object
                                      additionalProperties:
                                        type: string
                              required:
                              - name
                            target:
                              type: object
                              properties:
                                averageUtilization:
                                  type: integer
                                  format: int32
                                averageValue:
                                  x-kubernetes-int-or-string: true
                                  anyOf:
                                  - type: integer
                                  - type: string
                                  pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"
                                type:
                                  type: string
                                value:
                                  x-kubernetes-int-or-string: true
                                  anyOf:
                                  - type: integer
                                  - type: string
                                  pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"
                              required:
                              - type
                          required:
                          - metric
                          - target
                      required:
                      - type
                  behavior:
                    type: object
                    properties:
                      scaleDown:
                        type: object
                        properties:
                          policies:
                            type: array
                            items:
                              type: object
                              properties:
                                periodSeconds:
                                  type: integer
                                  format: int32
                                type:
                                  type: string
                                value:
                                  type: integer
                                  format: int32
                              required:
                              - periodSeconds
                              - type
                              - value
                          selectPolicy:
                            type: string
                          stabilizationWindowSeconds:
                            type: integer
                            format: int32
                          tolerance:
                            x-kubernetes-int-or-string: true
                            anyOf:
                            - type: integer
                            - type: string
                            pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"
                      scaleUp:
                        type: object
                        properties:
                          policies:
                            type: array
                            items:
                              type: object
                              properties:
                                periodSeconds:
                                  type: integer
                                  format: int32
                                type:
                                  type: string
                                value:
                                  type: integer
                                  format: int32
                              required:
                              - periodSeconds
                              - type
                              - value
                          selectPolicy:
                            type: string
                          stabilizationWindowSeconds:
                            type: integer
                            format: int32
                          tolerance:
                            x-kubernetes-int-or-string: true
                            anyOf:
                            - type: integer
                            - type: string
                            pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"
                description: Scales this resource with a HorizontalPodAutoscaler.
              ingress:
                type: object
                properties:
                  type:
                    type: string
                    enum:
                    - ingress
                    - route
                  ruleType:
                    type: string
                    enum:
                    - path
                    - subdomain
                  hostname:
                    type: string
                  annotations:
                    type: object
                    additionalProperties:
                      type: string
                  tls:
                    type: array
                    items:
                      type: object
                      properties:
                        hosts:
                          type: array
                          items:
                            type: string
                        secretName:
                          type: string
                  ingressClassName:
                    type: string
                  route:
                    type: object
                    properties:
                      termination:
                        type: string
                        enum:
                        - insecure
                        - edge
                        - passthrough
                        - reencrypt
                description: Exposes the receivers through an Ingress or OpenShift Routes.
              httpRoute:
                type: object
                properties:
                  enabled:
                    type: boolean
                  gateway:
                    type: string
                    description: The Gateway to attach to.
                  gatewayNamespace:
                    type: string
                    description: The default is the collector's.
                  hostnames:
                    type: array
                    items:
                      type: string
                description: Exposes the HTTP receivers through the Gateway API.
                required:
                - enabled
                - gateway
              livenessProbe:
                type: object
                properties:
                  initialDelaySeconds:
                    type: integer
                    format: int32
                    minimum: 0
                  timeoutSeconds:
                    type: integer
                    format: int32
                    minimum: 1
                  periodSeconds:
                    type: integer
                    format: int32
                    minimum: 1
                  successThreshold:
                    type: integer
                    format: int32
                    minimum: 1
                  failureThreshold:
                    type: integer
                    format: int32
                    minimum: 1
                  terminationGracePeriodSeconds:
                    type: integer
                    format: int64
                    minimum: 1
                description: Timings of a probe. The probe itself comes from the health_check extension.
              readinessProbe:
                type: object
                properties:
                  initialDelaySeconds:
                    type: integer
                    format: int32
                    minimum: 0
                  timeoutSeconds:
                    type: integer
                    format: int32
                    minimum: 1
                  periodSeconds:
                    type: integer
                    format: int32
                    minimum: 1
                  successThreshold:
                    type: integer
                    format: int32
                    minimum: 1
                  failureThreshold:
                    type: integer
                    format: int32
                    minimum: 1
                  terminationGracePeriodSeconds:
                    type: integer
                    format: int64
                    minimum: 1
                description: Timings of a probe. The probe itself comes from the health_check extension.
              startupProbe:
                type: object
                properties:
                  initialDelaySeconds:
                    type: integer
                    format: int32
                    minimum: 0
                  timeoutSeconds:
                    type: integer
                    format: int32
                    minimum: 1
                  periodSeconds:
                    type: integer
                    format: int32
                    minimum: 1
                  successThreshold:
                    type: integer
                    format: int32
                    minimum: 1
                  failureThreshold:
                    type: integer
                    format: int32
                    minimum: 1
                  terminationGracePeriodSeconds:
                    type: integer
                    format: int64
                    minimum: 1
                description: Timings of a probe. The probe itself comes from the health_check extension.
              daemonSetUpdateStrategy:
                type: object
                properties:
                  rollingUpdate:
                    type: object
                    properties:
                      maxSurge:
                        x-kubernetes-int-or-string: true
                      maxUnavailable:
                        x-kubernetes-int-or-string: true
                  type:
                    type: string
              deploymentUpdateStrategy:
                type: object
                properties:
                  rollingUpdate:
                    type: object
                    properties:
                      maxSurge:
                        x-kubernetes-int-or-string: true
                      maxUnavailable:
                        x-kubernetes-int-or-string: true
                  type:
                    type: string
              serviceName:
                type: string
                description: The Service that governs the StatefulSet. The default is the headless one.
              podManagementPolicy:
                type: string
                enum:
                - OrderedReady
                - Parallel
              volumeClaimTemplates:
                type: array
                items:
                  type: object
                  properties:
                    apiVersion:
                      type: string
                    kind:
                      type: string
                    metadata:
                      type: object
                      properties:
                        annotations:
                          type: object
                          additionalProperties:
                            type: string
                        finalizers:
                          type: array
                          items:
                            type: string
                        labels:
                          type: object
                          additionalProperties:
                            type: string
                        name:
                          type: string
                        namespace:
                          type: string
                    spec:
                      type: object
                      properties:
                        accessModes:
                          type: array
                          items:
                            type: string
                        dataSource:
                          type: object
                          properties:
                            apiGroup:
                              type: string
                            kind:
                              type: string
                            name:
                              type: string
                          required:
                          - kind
                          - name
                        dataSourceRef:
                          type: object
                          properties:
                            apiGroup:
                              type: string
                            kind:
                              type: string
                            name:
                              type: string
                            namespace:
                              type: string
                          required:
                          - kind
                          - name
                        resources:
                          type: object
                          properties:
                            limits:
                              type: object
                              additionalProperties:
                                x-kubernetes-int-or-string: true
                                anyOf:
                                - type: integer
                                - type: string
                                pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"
                            requests:
                              type: object
                              additionalProperties:
                                x-kubernetes-int-or-string: true
                                anyOf:
                                - type: integer
                                - type: string
                                pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"
                        selector:
                          type: object
                          properties:
                            matchExpressions:
                              type: array
                              items:
                                type: object
                                properties:
                                  key:
                                    type: string
                                  operator:
                                    type: string
                                  values:
                                    type: array
                                    items:
                                      type: string
                                required:
                                - key
                                - operator
                            matchLabels:
                              type: object
                              additionalProperties:
                                type: string
                        storageClassName:
                          type: string
                        volumeAttributesClassName:
                          type: string
                        volumeMode:
                          type: string
                        volumeName:
                          type: string
                    status:
                      type: object
                      properties:
                        accessModes:
                          type: array
                          items:
                            type: string
                        allocatedResourceStatuses:
                          type: object
                          additionalProperties:
                            type: string
                        allocatedResources:
                          type: object
                          additionalProperties:
                            x-kubernetes-int-or-string: true
                            anyOf:
                            - type: integer
                            - type: string
                            pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"
                        capacity:
                          type: object
                          additionalProperties:
                            x-kubernetes-int-or-string: true
                            anyOf:
                            - type: integer
                            - type: string
                            pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"
                        conditions:
                          type: array
                          items:
                            type: object
                            properties:
                              lastProbeTime:
                                type: string
                                format: date-time
                              lastTransitionTime:
                                type: string
                                format: date-time
                              message:
                                type: string
                              reason:
                                type: string
                              status:
                                type: string
                              type:
                                type: string
                            required:
                            - status
                            - type
                        currentVolumeAttributesClassName:
                          type: string
                        healthStatus:
                          type: object
                          properties:
                            healthConditions:
                              type: array
                              items:
                                type: object
                                properties:
                                  message:
                                    type: string
                                  reason:
                                    type: string
                                  status:
                                    type: string
                                required:
                                - reason
                                - status
                            lastTransitionTime:
                              type: string
                              format: date-time
                        modifyVolumeStatus:
                          type: object
                          properties:
                            status:
                              type: string
                            targetVolumeAttributesClassName:
                              type: string
                          required:
                          - status
                        phase:
                          type: string
              persistentVolumeClaimRetentionPolicy:
                type: object
                properties:
                  whenDeleted:
                    type: string
                  whenScaled:
                    type: string
              targetAllocator:
                type: object
                properties:
                  enabled:
                    type: boolean
                  collectorTargetReloadInterval:
                    type: string
                    description: How often the collector asks for its targets.
                    format: duration
                    default: 30s
                  allocationStrategy:
                    type: string
                    enum:
                    - least-weighted
                    - consistent-hashing
                    - per-node
                    default: consistent-hashing
                  filterStrategy:
                    type: string
                    enum:
                    - ""
                    - relabel-config
                    default: relabel-config
                  prometheusCR:
                    type: object
                    properties:
                      enabled:
                        type: boolean
                      allowNamespaces:
                        type: array
                        items:
                          type: string
                      denyNamespaces:
                        type: array
                        items:
                          type: string
                      secretNamespaces:
                        type: array
                        items:
                          type: string
                      scrapeInterval:
                        type: string
                        format: duration
                        default: 30s
                      evaluationInterval:
                        type: string
                        format: duration
                        default: 30s
                      scrapeProtocols:
                        type: array
                        items:
                          type: string
                      scrapeClasses:
                        type: array
                        items:
                          type: object
                          description: The schema of a mapping with any content.
                          x-kubernetes-preserve-unknown-fields: true
                      denyFSAccessThroughSMs:
                        type: boolean
                      serviceMonitorSelector:
                        type: object
                        properties:
                          matchExpressions:
                            type: array
                            items:
                              type: object
                              properties:
                                key:
                                  type: string
                                operator:
                                  type: string
                                values:
                                  type: array
                                  items:
                                    type: string
                              required:
                              - key
                              - operator
                          matchLabels:
                            type: object
                            additionalProperties:
                              type: string
                      serviceMonitorNamespaceSelector:
                        type: object
                        properties:
                          matchExpressions:
                            type: array
                            items:
                              type: object
                              properties:
                                key:
                                  type: string
                                operator:
                                  type: string
                                values:
                                  type: array
                                  items:
                                    type: string
                              required:
                              - key
                              - operator
                          matchLabels:
                            type: object
                            additionalProperties:
                              type: string
                        default: {}
                      podMonitorSelector:
                        type: object
                        properties:
                          matchExpressions:
                            type: array
                            items:
                              type: object
                              properties:
                                key:
                                  type: string
                                operator:
                                  type: string
                                values:
                                  type: array
                                  items:
                                    type: string
                              required:
                              - key
                              - operator
                          matchLabels:
                            type: object
                            additionalProperties:
                              type: string
                      podMonitorNamespaceSelector:
                        type: object
                        properties:
                          matchExpressions:
                            type: array
                            items:
                              type: object
                              properties:
                                key:
                                  type: string
                                operator:
                                  type: string
                                values:
                                  type: array
                                  items:
                                    type: string
                              required:
                              - key
                              - operator
                          matchLabels:
                            type: object
                            additionalProperties:
                              type: string
                        default: {}
                      probeSelector:
                        type: object
                        properties:
                          matchExpressions:
                            type: array
                            items:
                              type: object
                              properties:
                                key:
                                  type: string
                                operator:
                                  type: string
                                values:
                                  type: array
                                  items:
                                    type: string
                              required:
                              - key
                              - operator
                          matchLabels:
                            type: object
                            additionalProperties:
                              type: string
                      probeNamespaceSelector:
                        type: object
                        properties:
                          matchExpressions:
                            type: array
                            items:
                              type: object
                              properties:
                                key:
                                  type: string
                                operator:
                                  type: string
                                values:
                                  type: array
                                  items:
                                    type: string
                              required:
                              - key
                              - operator
                          matchLabels:
                            type: object
                            additionalProperties:
                              type: string
                        default: {}
                      scrapeConfigSelector:
                        type: object
                        properties:
                          matchExpressions:
                            type: array
                            items:
                              type: object
                              properties:
                                key:
                                  type: string
                                operator:
                                  type: string
                                values:
                                  type: array
                                  items:
                                    type: string
                              required:
                              - key
                              - operator
                          matchLabels:
                            type: object
                            additionalProperties:
                              type: string
                      scrapeConfigNamespaceSelector:
                        type: object
                        properties:
                          matchExpressions:
                            type: array
                            items:
                              type: object
                              properties:
                                key:
                                  type: string
                                operator:
                                  type: string
                                values:
                                  type: array
                                  items:
                                    type: string
                              required:
                              - key
                              - operator
                          matchLabels:
                            type: object
                            additionalProperties:
                              type: string
                        default: {}
                    description: Discovery through the Prometheus Operator's resources. An absent selector selects nothing, an empty one everything.
                  mtls:
                    type: object
                    properties:
                      enabled:
                        type: boolean
                      useCertManager:
                        type: boolean
                        description: Have cert-manager issue the certificates. With false, tls must name them.
                        default: true
                      tls:
                        type: object
                        properties:
                          certificateAuthorityCertificate:
                            type: object
                            properties:
                              secret:
                                type: object
                                properties:
                                  name:
                                    type: string
                                    minLength: 1
                                  key:
                                    type: string
                                    description: The default is ca.crt, tls.crt or tls.key.
                                required:
                                - name
                              configMap:
                                type: object
                                properties:
                                  name:
                                    type: string
                                    minLength: 1
                                  key:
                                    type: string
                                    description: The default is ca.crt, tls.crt or tls.key.
                                required:
                                - name
                            description: Exactly one of the two.
                          serverCertificate:
                            type: object
                            properties:
                              certificateSecret:
                                type: object
                                properties:
                                  name:
                                    type: string
                                    minLength: 1
                                  key:
                                    type: string
                                    description: The default is ca.crt, tls.crt or tls.key.
                                required:
                                - name
                              keySecret:
                                type: object
                                properties:
                                  name:
                                    type: string
                                    minLength: 1
                                  key:
                                    type: string
                                    description: The default is ca.crt, tls.crt or tls.key.
                                required:
                                - name
                            required:
                            - certificateSecret
                            - keySecret
                          clientCertificate:
                            type: object
                            properties:
                              certificateSecret:
                                type: object
                                properties:
                                  name:
                                    type: string
                                    minLength: 1
                                  key:
                                    type: string
                                    description: The default is ca.crt, tls.crt or tls.key.
                                required:
                                - name
                              keySecret:
                                type: object
                                properties:
                                  name:
                                    type: string
                                    minLength: 1
                                  key:
                                    type: string
                                    description: The default is ca.crt, tls.crt or tls.key.
                                required:
                                - name
                            required:
                            - certificateSecret
                            - keySecret
                    description: Mutual TLS between the allocator and its collectors.
                  allowInsecureAuthSecrets:
                    type: boolean
                    description: Serve scrape credentials without TLS.
                  collectorNotReadyGracePeriod:
                    type: string
                    description: How long a collector that is not ready keeps its targets.
                    format: duration
                    default: 30s
                  replicas:
                    type: integer
                    format: int32
                  image:
                    type: string
                  env:
                    type: array
                    items:
                      type: object
                      properties:
                        name:
                          type: string
                        value:
                          type: string
                        valueFrom:
                          type: object
                          properties:
                            configMapKeyRef:
                              type: object
                              properties:
                                key:
                                  type: string
                                name:
                                  type: string
                                optional:
                                  type: boolean
                              required:
                              - key
                            fieldRef:
                              type: object
                              properties:
                                apiVersion:
                                  type: string
                                fieldPath:
                                  type: string
                              required:
                              - fieldPath
                            fileKeyRef:
                              type: object
                              properties:
                                key:
                                  type: string
                                optional:
                                  type: boolean
                                path:
                                  type: string
                                volumeName:
                                  type: string
                              required:
                              - key
                              - path
                              - volumeName
                            resourceFieldRef:
                              type: object
                              properties:
                                containerName:
                                  type: string
                                divisor:
                                  x-kubernetes-int-or-string: true
                                  anyOf:
                                  - type: integer
                                  - type: string
                                  pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"
                                resource:
                                  type: string
                              required:
                              - resource
                            secretKeyRef:
                              type: object
                              properties:
                                key:
                                  type: string
                                name:
                                  type: string
                                optional:
                                  type: boolean
                              required:
                              - key
                      required:
                      - name
                  resources:
                    type: object
                    properties:
                      claims:
                        type: array
                        items:
                          type: object
                          properties:
                            name:
                              type: string
                            request:
                              type: string
                          required:
                          - name
                      limits:
                        type: object
                        additionalProperties:
                          x-kubernetes-int-or-string: true
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"
                      requests:
                        type: object
                        additionalProperties:
                          x-kubernetes-int-or-string: true
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"
                  serviceAccount:
                    type: string
                  securityContext:
                    type: object
                    properties:
                      allowPrivilegeEscalation:
                        type: boolean
                      appArmorProfile:
                        type: object
                        properties:
                          localhostProfile:
                            type: string
                          type:
                            type: string
                        required:
                        - type
                      capabilities:
                        type: object
                        properties:
                          add:
                            type: array
                            items:
                              type: string
                          drop:
                            type: array
                            items:
                              type: string
                      privileged:
                        type: boolean
                      procMount:
                        type: string
                      readOnlyRootFilesystem:
                        type: boolean
                      runAsGroup:
                        type: integer
                        format: int64
                      runAsNonRoot:
                        type: boolean
                      runAsUser:
                        type: integer
                        format: int64
                      seLinuxOptions:
                        type: object
                        properties:
                          level:
                            type: string
                          role:
                            type: string
                          type:
                            type: string
                          user:
                            type: string
                      seccompProfile:
                        type: object
                        properties:
                          localhostProfile:
                            type: string
                          type:
                            type: string
                        required:
                        - type
                      windowsOptions:
                        type: object
                        properties:
                          gmsaCredentialSpec:
                            type: string
                          gmsaCredentialSpecName:
                            type: string
                          hostProcess:
                            type: boolean
                          runAsUserName:
                            type: string
                  podSecurityContext:
                    type: object
                    properties:
                      appArmorProfile:
                        type: object
                        properties:
                          localhostProfile:
                            type: string
                          type:
                            type: string
                        required:
                        - type
                      fsGroup:
                        type: integer
                        format: int64
                      fsGroupChangePolicy:
                        type: string
                      runAsGroup:
                        type: integer
                        format: int64
                      runAsNonRoot:
                        type: boolean
                      runAsUser:
                        type: integer
                        format: int64
                      seLinuxChangePolicy:
                        type: string
                      seLinuxOptions:
                        type: object
                        properties:
                          level:
                            type: string
                          role:
                            type: string
                          type:
                            type: string
                          user:
                            type: string
                      seccompProfile:
                        type: object
                        properties:
                          localhostProfile:
                            type: string
                          type:
                            type: string
                        required:
                        - type
                      supplementalGroups:
                        type: array
                        items:
                          type: integer
                          format: int64
                      supplementalGroupsPolicy:
                        type: string
                      sysctls:
                        type: array
                        items:
                          type: object
                          properties:
                            name:
                              type: string
                            value:
                              type: string
                          required:
                          - name
                          - value
                      windowsOptions:
                        type: object
                        properties:
                          gmsaCredentialSpec:
                            type: string
                          gmsaCredentialSpecName:
                            type: string
                          hostProcess:
                            type: boolean
                          runAsUserName:
                            type: string
                  podDisruptionBudget:
                    type: object
                    properties:
                      minAvailable:
                        x-kubernetes-int-or-string: true
                      maxUnavailable:
                        x-kubernetes-int-or-string: true
                    description: The default is maxUnavailable 1.
                  nodeSelector:
                    type: object
                    additionalProperties:
                      type: string
                  affinity:
                    type: object
                    properties:
                      nodeAffinity:
                        type: object
                        properties:
                          preferredDuringSchedulingIgnoredDuringExecution:
                            type: array
                            items:
                              type: object
                              properties:
                                preference:
                                  type: object
                                  properties:
                                    matchExpressions:
                                      type: array
                                      items:
                                        type: object
                                        properties:
                                          key:
                                            type: string
                                          operator:
                                            type: string
                                          values:
                                            type: array
                                            items:
                                              type: string
                                        required:
                                        - key
                                        - operator
                                    matchFields:
                                      type: array
                                      items:
                                        type: object
                                        properties:
                                          key:
                                            type: string
                                          operator:
                                            type: string
                                          values:
                                            type: array
                                            items:
                                              type: string
                                        required:
                                        - key
                                        - operator
                                weight:
                                  type: integer
                                  format: int32
                              required:
                              - preference
                              - weight
                          requiredDuringSchedulingIgnoredDuringExecution:
                            type: object
                            properties:
                              nodeSelectorTerms:
                                type: array
                                items:
                                  type: object
                                  properties:
                                    matchExpressions:
                                      type: array
                                      items:
                                        type: object
                                        properties:
                                          key:
                                            type: string
                                          operator:
                                            type: string
                                          values:
                                            type: array
                                            items:
                                              type: string
                                        required:
                                        - key
                                        - operator
                                    matchFields:
                                      type: array
                                      items:
                                        type: object
                                        properties:
                                          key:
                                            type: string
                                          operator:
                                            type: string
                                          values:
                                            type: array
                                            items:
                                              type: string
                                        required:
                                        - key
                                        - operator
                            required:
                            - nodeSelectorTerms
                      podAffinity:
                        type: object
                        properties:
                          preferredDuringSchedulingIgnoredDuringExecution:
                            type: array
                            items:
                              type: object
                              properties:
                                podAffinityTerm:
                                  type: object
                                  properties:
                                    labelSelector:
                                      type: object
                                      properties:
                                        matchExpressions:
                                          type: array
                                          items:
                                            type: object
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
                                                type: array
                                                items:
                                                  type: string
                                            required:
                                            - key
                                            - operator
                                        matchLabels:
                                          type: object
                                          additionalProperties:
                                            type: string
                                    matchLabelKeys:
                                      type: array
                                      items:
                                        type: string
                                    mismatchLabelKeys:
                                      type: array
                                      items:
                                        type: string
                                    namespaceSelector:
                                      type: object
                                      properties:
                                        matchExpressions:
                                          type: array
                                          items:
                                            type: object
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
                                                type: array
                                                items:
                                                  type: string
                                            required:
                                            - key
                                            - operator
                                        matchLabels:
                                          type: object
                                          additionalProperties:
                                            type: string
                                    namespaces:
                                      type: array
                                      items:
                                        type: string
                                    topologyKey:
                                      type: string
                                  required:
                                  - topologyKey
                                weight:
                                  type: integer
                                  format: int32
                              required:
                              - podAffinityTerm
                              - weight
                          requiredDuringSchedulingIgnoredDuringExecution:
                            type: array
                            items:
                              type: object
                              properties:
                                labelSelector:
                                  type: object
                                  properties:
                                    matchExpressions:
                                      type: array
                                      items:
                                        type: object
                                        properties:
                                          key:
                                            type: string
                                          operator:
                                            type: string
                                          values:
                                            type: array
                                            items:
                                              type: string
                                        required:
                                        - key
                                        - operator
                                    matchLabels:
                                      type: object
                                      additionalProperties:
                                        type: string
                                matchLabelKeys:
                                  type: array
                                  items:
                                    type: string
                                mismatchLabelKeys:
                                  type: array
                                  items:
                                    type: string
                                namespaceSelector:
                                  type: object
                                  properties:
                                    matchExpressions:
                                      type: array
                                      items:
                                        type: object
                                        properties:
                                          key:
                                            type: string
                                          operator:
                                            type: string
                                          values:
                                            type: array
                                            items:
                                              type: string
                                        required:
                                        - key
                                        - operator
                                    matchLabels:
                                      type: object
                                      additionalProperties:
                                        type: string
                                namespaces:
                                  type: array
                                  items:
                                    type: string
                                topologyKey:
                                  type: string
                              required:
                              - topologyKey
                      podAntiAffinity:
                        type: object
                        properties:
                          preferredDuringSchedulingIgnoredDuringExecution:
                            type: array
                            items:
                              type: object
                              properties:
                                podAffinityTerm:
                                  type: object
                                  properties:
                                    labelSelector:
                                      type: object
                                      properties:
                                        matchExpressions:
                                          type: array
                                          items:
                                            type: object
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
                                                type: array
                                                items:
                                                  type: string
                                            required:
                                            - key
                                            - operator
                                        matchLabels:
                                          type: object
                                          additionalProperties:
                                            type: string
                                    matchLabelKeys:
                                      type: array
                                      items:
                                        type: string
                                    mismatchLabelKeys:
                                      type: array
                                      items:
                                        type: string
                                    namespaceSelector:
                                      type: object
                                      properties:
                                        matchExpressions:
                                          type: array
                                          items:
                                            type: object
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
                                                type: array
                                                items:
                                                  type: string
                                            required:
                                            - key
                                            - operator
                                        matchLabels:
                                          type: object
                                          additionalProperties:
                                            type: string
                                    namespaces:
                                      type: array
                                      items:
                                        type: string
                                    topologyKey:
                                      type: string
                                  required:
                                  - topologyKey
                                weight:
                                  type: integer
                                  format: int32
                              required:
                              - podAffinityTerm
                              - weight
                          requiredDuringSchedulingIgnoredDuringExecution:
                            type: array
                            items:
                              type: object
                              properties:
                                labelSelector:
                                  type: object
                                  properties:
                                    matchExpressions:
                                      type: array
                                      items:
                                        type: object
                                        properties:
                                          key:
                                            type: string
                                          operator:
                                            type: string
                                          values:
                                            type: array
                                            items:
                                              type: string
                                        required:
                                        - key
                                        - operator
                                    matchLabels:
                                      type: object
                                      additionalProperties:
                                        type: string
                                matchLabelKeys:
                                  type: array
                                  items:
                                    type: string
                                mismatchLabelKeys:
                                  type: array
                                  items:
                                    type: string
                                namespaceSelector:
                                  type: object
                                  properties:
                                    matchExpressions:
                                      type: array
                                      items:
                                        type: object
                                        properties:
                                          key:
                                            type: string
                                          operator:
                                            type: string
                                          values:
                                            type: array
                                            items:
                                              type: string
                                        required:
                                        - key
                                        - operator
                                    matchLabels:
                                      type: object
                                      additionalProperties:
                                        type: string
                                namespaces:
                                  type: array
                                  items:
                                    type: string
                                topologyKey:
                                  type: string
                              required:
                              - topologyKey
                  tolerations:
                    type: array
                    items:
                      type: object
                      properties:
                        effect:
                          type: string
                        key:
                          type: string
                        operator:
                          type: string
                        tolerationSeconds:
                          type: integer
                          format: int64
                        value:
                          type: string
                  topologySpreadConstraints:
                    type: array
                    items:
                      type: object
                      properties:
                        labelSelector:
                          type: object
                          properties:
                            matchExpressions:
                              type: array
                              items:
                                type: object
                                properties:
                                  key:
                                    type: string
                                  operator:
                                    type: string
                                  values:
                                    type: array
                                    items:
                                      type: string
                                required:
                                - key
                                - operator
                            matchLabels:
                              type: object
                              additionalProperties:
                                type: string
                        matchLabelKeys:
                          type: array
                          items:
                            type: string
                        maxSkew:
                          type: integer
                          format: int32
                        minDomains:
                          type: integer
                          format: int32
                        nodeAffinityPolicy:
                          type: string
                        nodeTaintsPolicy:
                          type: string
                        topologyKey:
                          type: string
                        whenUnsatisfiable:
                          type: string
                      required:
                      - maxSkew
                      - topologyKey
                      - whenUnsatisfiable
                  observability:
                    type: object
                    properties:
                      metrics:
                        type: object
                        properties:
                          enableMetrics:
                            type: boolean
                            description: Create a ServiceMonitor, or for a sidecar a PodMonitor.
                          disablePrometheusAnnotations:
                            type: boolean
                            description: Leave the prometheus.io annotations off the pods.
                          extraLabels:
                            type: object
                            additionalProperties:
                              type: string
                            description: Labels for the monitor.
                description: A target allocator for this collector.
            description: An OpenTelemetry Collector, run as a workload or injected as a sidecar.
            required:
            - config
            x-kubernetes-validations:
            - rule: "!has(self.mode) || self.mode != 'sidecar' || !has(self.tolerations) || size(self.tolerations) == 0"
              message: the OpenTelemetry Collector mode is set to sidecar, which does not support the attribute 'tolerations'
            - rule: "!has(self.mode) || self.mode != 'sidecar' || !has(self.priorityClassName) || self.priorityClassName == ''"
              message: the OpenTelemetry Collector mode is set to sidecar, which does not support the attribute 'priorityClassName'
            - rule: "!has(self.mode) || self.mode != 'sidecar' || !has(self.affinity)"
              message: the OpenTelemetry Collector mode is set to sidecar, which does not support the attribute 'affinity'
            - rule: "!has(self.mode) || self.mode != 'sidecar' || !has(self.additionalContainers) || size(self.additionalContainers) == 0"
              message: the OpenTelemetry Collector mode is set to sidecar, which does not support the attribute 'additionalContainers'
          status:
            type: object
            properties:
              version:
                type: string
              image:
                type: string
              observedGeneration:
                type: integer
                format: int64
              scale:
                type: object
                properties:
                  selector:
                    type: string
                  replicas:
                    type: integer
                    format: int32
                  statusReplicas:
                    type: string
                    description: Ready pods, a slash, and all pods.
              availability:
                type: object
                properties:
                  available:
                    type: boolean
                  reason:
                    type: string
                  message:
                    type: string
                required:
                - available
                - reason
                - message
                description: Whether all the pods that are wanted are ready, and what is in the way.
              warnings:
                type: array
                items:
                  type: string
                description: What was asked for and has no effect.
              conditions:
                type: array
                items:
                  type: object
                  properties:
                    lastTransitionTime:
                      type: string
                      format: date-time
                    message:
                      type: string
                    observedGeneration:
                      type: integer
                      format: int64
                    reason:
                      type: string
                    status:
                      type: string
                    type:
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys:
                - type
            description: The status of a resource that runs pods.
  conversion:
    strategy: Webhook
    webhook:
      conversionReviewVersions:
      - v1
      clientConfig:
        service:
          namespace: binnacle-system
          name: binnacle-webhook
          path: /convert
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: targetallocators.opentelemetry.io
  labels:
    app.kubernetes.io/name: binnacle
spec:
  group: opentelemetry.io
  names:
    kind: TargetAllocator
    listKind: TargetAllocatorList
    plural: targetallocators
    singular: targetallocator
  scope: Namespaced
  versions:
  - name: v1alpha1
    served: true
    storage: true
    additionalPrinterColumns:
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    - name: Image
      type: string
      jsonPath: .status.image
    - name: Management
      type: string
      jsonPath: .spec.managementState
    - name: Pods
      type: string
      jsonPath: .status.availability.reason
    - name: Reconciled
      type: string
      jsonPath: .status.conditions[0].status
    subresources:
      status: {}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            type: object
            properties:
              managementState:
                type: string
                description: With unmanaged, the operator leaves this resource's objects as they are.
                enum:
                - managed
                - unmanaged
                default: managed
              image:
                type: string
                description: The default is the operator's.
              imagePullPolicy:
                type: string
              args:
                type: object
                additionalProperties:
                  type: string
                description: Each becomes --key=value.
              env:
                type: array
                items:
                  type: object
                  properties:
                    name:
                      type: string
                    value:
                      type: string
                    valueFrom:
                      type: object
                      properties:
                        configMapKeyRef:
                          type: object
                          properties:
                            key:
                              type: string
                            name:
                              type: string
                            optional:
                              type: boolean
                          required:
                          - key
                        fieldRef:
                          type: object
                          properties:
                            apiVersion:
                              type: string
                            fieldPath:
                              type: string
                          required:
                          - fieldPath
                        fileKeyRef:
                          type: object
                          properties:
                            key:
                              type: string
                            optional:
                              type: boolean
                            path:
                              type: string
                            volumeName:
                              type: string
                          required:
                          - key
                          - path
                          - volumeName
                        resourceFieldRef:
                          type: object
                          properties:
                            containerName:
                              type: string
                            divisor:
                              x-kubernetes-int-or-string: true
                              anyOf:
                              - type: integer
                              - type: string
                              pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"
                            resource:
                              type: string
                          required:
                          - resource
                        secretKeyRef:
                          type: object
                          properties:
                            key:
                              type: string
                            name:
                              type: string
                            optional:
                              type: boolean
                          required:
                          - key
                  required:
                  - name
              envFrom:
                type: array
                items:
                  type: object
                  properties:
                    configMapRef:
                      type: object
                      properties:
                        name:
                          type: string
                        optional:
                          type: boolean
                    prefix:
                      type: string
                    secretRef:
                      type: object
                      properties:
                        name:
                          type: string
                        optional:
                          type: boolean
              ports:
                type: array
                items:
                  type: object
                  properties:
                    name:
                      type: string
                    port:
                      type: integer
                      format: int32
                    protocol:
                      type: string
                      default: TCP
                    appProtocol:
                      type: string
                    targetPort:
                      x-kubernetes-int-or-string: true
                    nodePort:
                      type: integer
                      format: int32
                    hostPort:
                      type: integer
                      format: int32
                      minimum: 0
                      maximum: 65535
                  required:
                  - port
                description: Ports besides the inferred ones, which they replace when the number is the same.
              replicas:
                type: integer
                format: int32
                default: 1
              resources:
                type: object
                properties:
                  claims:
                    type: array
                    items:
                      type: object
                      properties:
                        name:
                          type: string
                        request:
                          type: string
                      required:
                      - name
                  limits:
                    type: object
                    additionalProperties:
                      x-kubernetes-int-or-string: true
                      anyOf:
                      - type: integer
                      - type: string
                      pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"
                  requests:
                    type: object
                    additionalProperties:
                      x-kubernetes-int-or-string: true
                      anyOf:
                      - type: integer
                      - type: string
                      pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"
              serviceAccount:
                type: string
                description: An existing account to use. Without one, an account is created.
              volumes:
                type: array
                items:
                  type: object
                  properties:
                    awsElasticBlockStore:
                      type: object
                      properties:
                        fsType:
                          type: string
                        partition:
                          type: integer
                          format: int32
                        readOnly:
                          type: boolean
                        volumeID:
                          type: string
                      required:
                      - volumeID
                    azureDisk:
                      type: object
                      properties:
                        cachingMode:
                          type: string
                        diskName:
                          type: string
                        diskURI:
                          type: string
                        fsType:
                          type: string
                        kind:
                          type: string
                        readOnly:
                          type: boolean
                      required:
                      - diskName
                      - diskURI
                    azureFile:
                      type: object
                      properties:
                        readOnly:
                          type: boolean
                        secretName:
                          type: string
                        shareName:
                          type: string
                      required:
                      - secretName
                      - shareName
                    cephfs:
                      type: object
                      properties:
                        monitors:
                          type: array
                          items:
                            type: string
                        path:
                          type: string
                        readOnly:
                          type: boolean
                        secretFile:
                          type: string
                        secretRef:
                          type: object
                          properties:
                            name:
                              type: string
                        user:
                          type: string
                      required:
                      - monitors
                    cinder:
                      type: object
                      properties:
                        fsType:
                          type: string
                        readOnly:
                          type: boolean
                        secretRef:
                          type: object
                          properties:
                            name:
                              type: string
                        volumeID:
                          type: string
                      required:
                      - volumeID
                    configMap:
                      type: object
                      properties:
                        defaultMode:
                          type: integer
                          format: int32
                        defaultUser:
                          type: integer
                          format: int64
                        items:
                          type: array
                          items:
                            type: object
                            properties:
                              key:
                                type: string
                              mode:
                                type: integer
                                format: int32
                              path:
                                type: string
                              user:
                                type: integer
                                format: int64
                            required:
                            - key
                            - path
                        name:
                          type: string
                        optional:
                          type: boolean
                    csi:
                      type: object
                      properties:
                        driver:
                          type: string
                        fsType:
                          type: string
                        nodePublishSecretRef:
                          type: object
                          properties:
                            name:
                              type: string
                        readOnly:
                          type: boolean
                        volumeAttributes:
                          type: object
                          additionalProperties:
                            type: string
                      required:
                      - driver
                    downwardAPI:
                      type: object
                      properties:
                        defaultMode:
                          type: integer
                          format: int32
                        defaultUser:
                          type: integer
                          format: int64
                        items:
                          type: array
                          items:
                            type: object
                            properties:
                              fieldRef:
                                type: object
                                properties:
                                  apiVersion:
                                    type: string
                                  fieldPath:
                                    type: string
                                required:
                                - fieldPath
                              mode:
                                type: integer
                                format: int32
                              path:
                                type: string
                              resourceFieldRef:
                                type: object
                                properties:
                                  containerName:
                                    type: string
                                  divisor:
                                    x-kubernetes-int-or-string: true
                                    anyOf:
                                    - type: integer
                                    - type: string
                                    pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"
                                  resource:
                                    type: string
                                required:
                                - resource
                              user:
                                type: integer
                                format: int64
                            required:
                            - path
                    emptyDir:
                      type: object
                      properties:
                        medium:
                          type: string
                        mode:
                          type: integer
                          format: int32
                        sizeLimit:
                          x-kubernetes-int-or-string: true
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"
                    ephemeral:
                      type: object
                      properties:
                        volumeClaimTemplate:
                          type: object
                          properties:
                            metadata:
                              type: object
                              properties:
                                annotations:
                                  type: object
                                  additionalProperties:
                                    type: string
                                finalizers:
                                  type: array
                                  items:
                                    type: string
                                labels:
                                  type: object
                                  additionalProperties:
                                    type: string
                                name:
                                  type: string
                                namespace:
                                  type: string
                            spec:
                              type: object
                              properties:
                                accessModes:
                                  type: array
                                  items:
                                    type: string
                                dataSource:
                                  type: object
                                  properties:
                                    apiGroup:
                                      type: string
                                    kind:
                                      type: string
                                    name:
                                      type: string
                                  required:
                                  - kind
                                  - name
                                dataSourceRef:
                                  type: object
                                  properties:
                                    apiGroup:
                                      type: string
                                    kind:
                                      type: string
                                    name:
                                      type: string
                                    namespace:
                                      type: string
                                  required:
                                  - kind
                                  - name
                                resources:
                                  type: object
                                  properties:
                                    limits:
                                      type: object
                                      additionalProperties:
                                        x-kubernetes-int-or-string: true
                                        anyOf:
                                        - type: integer
                                        - type: string
                                        pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"
                                    requests:
                                      type: object
                                      additionalProperties:
                                        x-kubernetes-int-or-string: true
                                        anyOf:
                                        - type: integer
                                        - type: string
                                        pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"
                                selector:
                                  type: object
                                  properties:
                                    matchExpressions:
                                      type: array
                                      items:
                                        type: object
                                        properties:
                                          key:
                                            type: string
                                          operator:
                                            type: string
                                          values:
                                            type: array
                                            items:
                                              type: string
                                        required:
                                        - key
                                        - operator
                                    matchLabels:
                                      type: object
                                      additionalProperties:
                                        type: string
                                storageClassName:
                                  type: string
                                volumeAttributesClassName:
                                  type: string
                                volumeMode:
                                  type: string
                                volumeName:
                                  type: string
                          required:
                          - spec
                    fc:
                      type: object
                      properties:
                        fsType:
                          type: string
                        lun:
                          type: integer
                          format: int32
                        readOnly:
                          type: boolean
                        targetWWNs:
                          type: array
                          items:
                            type: string
                        wwids:
                          type: array
                          items:
                            type: string
                    flexVolume:
                      type: object
                      properties:
                        driver:
                          type: string
                        fsType:
                          type: string
                        options:
                          type: object
                          additionalProperties:
                            type: string
                        readOnly:
                          type: boolean
                        secretRef:
                          type: object
                          properties:
                            name:
                              type: string
                      required:
                      - driver
                    flocker:
                      type: object
                      properties:
                        datasetName:
                          type: string
                        datasetUUID:
                          type: string
                    gcePersistentDisk:
                      type: object
                      properties:
                        fsType:
                          type: string
                        partition:
                          type: integer
                          format: int32
                        pdName:
                          type: string
                        readOnly:
                          type: boolean
                      required:
                      - pdName
                    gitRepo:
                      type: object
                      properties:
                        directory:
                          type: string
                        repository:
                          type: string
                        revision:
                          type: string
                      required:
                      - repository
                    glusterfs:
                      type: object
                      properties:
                        endpoints:
                          type: string
                        path:
                          type: string
                        readOnly:
                          type: boolean
                      required:
                      - endpoints
                      - path
                    hostPath:
                      type: object
                      properties:
                        path:
                          type: string
                        type:
                          type: string
                      required:
                      - path
                    image:
                      type: object
                      properties:
                        pullPolicy:
                          type: string
                        reference:
                          type: string
                    iscsi:
                      type: object
                      properties:
                        chapAuthDiscovery:
                          type: boolean
                        chapAuthSession:
                          type: boolean
                        fsType:
                          type: string
                        initiatorName:
                          type: string
                        iqn:
                          type: string
                        iscsiInterface:
                          type: string
                        lun:
                          type: integer
                          format: int32
                        portals:
                          type: array
                          items:
                            type: string
                        readOnly:
                          type: boolean
                        secretRef:
                          type: object
                          properties:
                            name:
                              type: string
                        targetPortal:
                          type: string
                      required:
                      - iqn
                      - lun
                      - targetPortal
                    name:
                      type: string
                    nfs:
                      type: object
                      properties:
                        path:
                          type: string
                        readOnly:
                          type: boolean
                        server:
                          type: string
                      required:
                      - path
                      - server
                    persistentVolumeClaim:
                      type: object
                      properties:
                        claimName:
                          type: string
                        readOnly:
                          type: boolean
                      required:
                      - claimName
                    photonPersistentDisk:
                      type: object
                      properties:
                        fsType:
                          type: string
                        pdID:
                          type: string
                      required:
                      - pdID
                    portworxVolume:
                      type: object
                      properties:
                        fsType:
                          type: string
                        readOnly:
                          type: boolean
                        volumeID:
                          type: string
                      required:
                      - volumeID
                    projected:
                      type: object
                      properties:
                        defaultMode:
                          type: integer
                          format: int32
                        defaultUser:
                          type: integer
                          format: int64
                        sources:
                          type: array
                          items:
                            type: object
                            properties:
                              clusterTrustBundle:
                                type: object
                                properties:
                                  labelSelector:
                                    type: object
                                    properties:
                                      matchExpressions:
                                        type: array
                                        items:
                                          type: object
                                          properties:
                                            key:
                                              type: string
                                            operator:
                                              type: string
                                            values:
                                              type: array
                                              items:
                                                type: string
                                          required:
                                          - key
                                          - operator
                                      matchLabels:
                                        type: object
                                        additionalProperties:
                                          type: string
                                  name:
                                    type: string
                                  optional:
                                    type: boolean
                                  path:
                                    type: string
                                  signerName:
                                    type: string
                                  user:
                                    type: integer
                                    format: int64
                                required:
                                - path
                              configMap:
                                type: object
                                properties:
                                  items:
                                    type: array
                                    items:
                                      type: object
                                      properties:
                                        key:
                                          type: string
                                        mode:
                                          type: integer
                                          format: int32
                                        path:
                                          type: string
                                        user:
                                          type: integer
                                          format: int64
                                      required:
                                      - key
                                      - path
                                  name:
                                    type: string
                                  optional:
                                    type: boolean
                              downwardAPI:
                                type: object
                                properties:
                                  items:
                                    type: array
                                    items:
                                      type: object
                                      properties:
                                        fieldRef:
                                          type: object
                                          properties:
                                            apiVersion:
                                              type: string
                                            fieldPath:
                                              type: string
                                          required:
                                          - fieldPath
                                        mode:
                                          type: integer
                                          format: int32
                                        path:
                                          type: string
                                        resourceFieldRef:
                                          type: object
                                          properties:
                                            containerName:
                                              type: string
                                            divisor:
                                              x-kubernetes-int-or-string: true
                                              anyOf:
                                              - type: integer
                                              - type: string
                                              pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"
                                            resource:
                                              type: string
                                          required:
                                          - resource
                                        user:
                                          type: integer
                                          format: int64
                                      required:
                                      - path
                              podCertificate:
                                type: object
                                properties:
                                  certificateChainPath:
                                    type: string
                                  credentialBundlePath:
                                    type: string
                                  keyPath:
                                    type: string
                                  keyType:
                                    type: string
                                  maxExpirationSeconds:
                                    type: integer
                                    format: int32
                                  signerName:
                                    type: string
                                  user:
                                    type: integer
                                    format: int64
                                  userAnnotations:
                                    type: object
                                    additionalProperties:
                                      type: string
                                required:
                                - keyType
                                - signerName
                              secret:
                                type: object
                                properties:
                                  items:
                                    type: array
                                    items:
                                      type: object
                                      properties:
                                        key:
                                          type: string
                                        mode:
                                          type: integer
                                          format: int32
                                        path:
                                          type: string
                                        user:
                                          type: integer
                                          format: int64
                                      required:
                                      - key
                                      - path
                                  name:
                                    type: string
                                  optional:
                                    type: boolean
                              serviceAccountToken:
                                type: object
                                properties:
                                  audience:
                                    type: string
                                  expirationSeconds:
                                    type: integer
                                    format: int64
                                  path:
                                    type: string
                                  user:
                                    type: integer
                                    format: int64
                                required:
                                - path
                    quobyte:
                      type: object
                      properties:
                        group:
                          type: string
                        readOnly:
                          type: boolean
                        registry:
                          type: string
                        tenant:
                          type: string
                        user:
                          type: string
                        volume:
                          type: string
                      required:
                      - registry
                      - volume
                    rbd:
                      type: object
                      properties:
                        fsType:
                          type: string
                        image:
                          type: string
                        keyring:
                          type: string
                        monitors:
                          type: array
                          items:
                            type: string
                        pool:
                          type: string
                        readOnly:
                          type: boolean
                        secretRef:
                          type: object
                          properties:
                            name:
                              type: string
                        user:
                          type: string
                      required:
                      - image
                      - monitors
                    scaleIO:
                      type: object
                      properties:
                        fsType:
                          type: string
                        gateway:
                          type: string
                        protectionDomain:
                          type: string
                        readOnly:
                          type: boolean
                        secretRef:
                          type: object
                          properties:
                            name:
                              type: string
                        sslEnabled:
                          type: boolean
                        storageMode:
                          type: string
                        storagePool:
                          type: string
                        system:
                          type: string
                        volumeName:
                          type: string
                      required:
                      - gateway
                      - secretRef
                      - system
                    secret:
                      type: object
                      properties:
                        defaultMode:
                          type: integer
                          format: int32
                        defaultUser:
                          type: integer
                          format: int64
                        items:
                          type: array
                          items:
                            type: object
                            properties:
                              key:
                                type: string
                              mode:
                                type: integer
                                format: int32
                              path:
                                type: string
                              user:
                                type: integer
                                format: int64
                            required:
                            - key
                            - path
                        optional:
                          type: boolean
                        secretName:
                          type: string
                    storageos:
                      type: object
                      properties:
                        fsType:
                          type: string
                        readOnly:
                          type: boolean
                        secretRef:
                          type: object
                          properties:
                            name:
                              type: string
                        volumeName:
                          type: string
                        volumeNamespace:
                          type: string
                    vsphereVolume:
                      type: object
                      properties:
                        fsType:
                          type: string
                        storagePolicyID:
                          type: string
                        storagePolicyName:
                          type: string
                        volumePath:
                          type: string
                      required:
                      - volumePath
                  required:
                  - name
              volumeMounts:
                type: array
                items:
                  type: object
                  properties:
                    bindMountOptions:
                      type: array
                      items:
                        type: string
                    mountPath:
                      type: string
                    mountPropagation:
                      type: string
                    name:
                      type: string
                    readOnly:
                      type: boolean
                    recursiveReadOnly:
                      type: string
                    subPath:
                      type: string
                    subPathExpr:
                      type: string
                  required:
                  - mountPath
                  - name
              initContainers:
                type: array
                items:
                  type: object
                  properties:
                    args:
                      type: array
                      items:
                        type: string
                    command:
                      type: array
                      items:
                        type: string
                    env:
                      type: array
                      items:
                        type: object
                        properties:
                          name:
                            type: string
                          value:
                            type: string
                          valueFrom:
                            type: object
                            properties:
                              configMapKeyRef:
                                type: object
                                properties:
                                  key:
                                    type: string
                                  name:
                                    type: string
                                  optional:
                                    type: boolean
                                required:
                                - key
                              fieldRef:
                                type: object
                                properties:
                                  apiVersion:
                                    type: string
                                  fieldPath:
                                    type: string
                                required:
                                - fieldPath
                              fileKeyRef:
                                type: object
                                properties:
                                  key:
                                    type: string
                                  optional:
                                    type: boolean
                                  path:
                                    type: string
                                  volumeName:
                                    type: string
                                required:
                                - key
                                - path
                                - volumeName
                              resourceFieldRef:
                                type: object
                                properties:
                                  containerName:
                                    type: string
                                  divisor:
                                    x-kubernetes-int-or-string: true
                                    anyOf:
                                    - type: integer
                                    - type: string
                                    pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"
                                  resource:
                                    type: string
                                required:
                                - resource
                              secretKeyRef:
                                type: object
                                properties:
                                  key:
                                    type: string
                                  name:
                                    type: string
                                  optional:
                                    type: boolean
                                required:
                                - key
                        required:
                        - name
                    envFrom:
                      type: array
                      items:
                        type: object
                        properties:
                          configMapRef:
                            type: object
                            properties:
                              name:
                                type: string
                              optional:
                                type: boolean
                          prefix:
                            type: string
                          secretRef:
                            type: object
                            properties:
                              name:
                                type: string
                              optional:
                                type: boolean
                    image:
                      type: string
                    imagePullPolicy:
                      type: string
                    lifecycle:
                      type: object
                      properties:
                        postStart:
                          type: object
                          properties:
                            exec:
                              type: object
                              properties:
                                command:
                                  type: array
                                  items:
                                    type: string
                            httpGet:
                              type: object
                              properties:
                                host:
                                  type: string
                                httpHeaders:
                                  type: array
                                  items:
                                    type: object
                                    properties:
                                      name:
                                        type: string
                                      value:
                                        type: string
                                    required:
                                    - name
                                    - value
                                path:
                                  type: string
                                port:
                                  x-kubernetes-int-or-string: true
                                protocol:
                                  type: string
                                scheme:
                                  type: string
                              required:
                              - port
                            sleep:
                              type: object
                              properties:
                                seconds:
                                  type: integer
                                  format: int64
                              required:
                              - seconds
                            tcpSocket:
                              type: object
                              properties:
                                host:
                                  type: string
                                port:
                                  x-kubernetes-int-or-string: true
                              required:
                              - port
                        preStop:
                          type: object
                          properties:
                            exec:
                              type: object
                              properties:
                                command:
                                  type: array
                                  items:
                                    type: string
                            httpGet:
                              type: object
                              properties:
                                host:
                                  type: string
                                httpHeaders:
                                  type: array
                                  items:
                                    type: object
                                    properties:
                                      name:
                                        type: string
                                      value:
                                        type: string
                                    required:
                                    - name
                                    - value
                                path:
                                  type: string
                                port:
                                  x-kubernetes-int-or-string: true
                                protocol:
                                  type: string
                                scheme:
                                  type: string
                              required:
                              - port
                            sleep:
                              type: object
                              properties:
                                seconds:
                                  type: integer
                                  format: int64
                              required:
                              - seconds
                            tcpSocket:
                              type: object
                              properties:
                                host:
                                  type: string
                                port:
                                  x-kubernetes-int-or-string: true
                              required:
                              - port
                        stopSignal:
                          type: string
                    livenessProbe:
                      type: object
                      properties:
                        exec:
                          type: object
                          properties:
                            command:
                              type: array
                              items:
                                type: string
                        failureThreshold:
                          type: integer
                          format: int32
                        grpc:
                          type: object
                          properties:
                            mode:
                              type: string
                            port:
                              type: integer
                              format: int32
                            service:
                              type: string
                          required:
                          - port
                        httpGet:
                          type: object
                          properties:
                            host:
                              type: string
                            httpHeaders:
                              type: array
                              items:
                                type: object
                                properties:
                                  name:
                                    type: string
                                  value:
                                    type: string
                                required:
                                - name
                                - value
                            path:
                              type: string
                            port:
                              x-kubernetes-int-or-string: true
                            protocol:
                              type: string
                            scheme:
                              type: string
                          required:
                          - port
                        initialDelaySeconds:
                          type: integer
                          format: int32
                        periodSeconds:
                          type: integer
                          format: int32
                        successThreshold:
                          type: integer
                          format: int32
                        tcpSocket:
                          type: object
                          properties:
                            host:
                              type: string
                            port:
                              x-kubernetes-int-or-string: true
                          required:
                          - port
                        terminationGracePeriodSeconds:
                          type: integer
                          format: int64
                        timeoutSeconds:
                          type: integer
                          format: int32
                    name:
                      type: string
                    ports:
                      type: array
                      items:
                        type: object
                        properties:
                          containerPort:
                            type: integer
                            format: int32
                          hostIP:
                            type: string
                          hostPort:
                            type: integer
                            format: int32
                          name:
                            type: string
                          protocol:
                            type: string
                        required:
                        - containerPort
                    readinessProbe:
                      type: object
                      properties:
                        exec:
                          type: object
                          properties:
                            command:
                              type: array
                              items:
                                type: string
                        failureThreshold:
                          type: integer
                          format: int32
                        grpc:
                          type: object
                          properties:
                            mode:
                              type: string
                            port:
                              type: integer
                              format: int32
                            service:
                              type: string
                          required:
                          - port
                        httpGet:
                          type: object
                          properties:
                            host:
                              type: string
                            httpHeaders:
                              type: array
                              items:
                                type: object
                                properties:
                                  name:
                                    type: string
                                  value:
                                    type: string
                                required:
                                - name
                                - value
                            path:
                              type: string
                            port:
                              x-kubernetes-int-or-string: true
                            protocol:
                              type: string
                            scheme:
                              type: string
                          required:
                          - port
                        initialDelaySeconds:
                          type: integer
                          format: int32
                        periodSeconds:
                          type: integer
                          format: int32
                        successThreshold:
                          type: integer
                          format: int32
                        tcpSocket:
                          type: object
                          properties:
                            host:
                              type: string
                            port:
                              x-kubernetes-int-or-string: true
                          required:
                          - port
                        terminationGracePeriodSeconds:
                          type: integer
                          format: int64
                        timeoutSeconds:
                          type: integer
                          format: int32
                    resizePolicy:
                      type: array
                      items:
                        type: object
                        properties:
                          resourceName:
                            type: string
                          restartPolicy:
                            type: string
                        required:
                        - resourceName
                        - restartPolicy
                    resources:
                      type: object
                      properties:
                        claims:
                          type: array
                          items:
                            type: object
                            properties:
                              name:
                                type: string
                              request:
                                type: string
                            required:
                            - name
                        limits:
                          type: object
                          additionalProperties:
                            x-kubernetes-int-or-string: true
                            anyOf:
                            - type: integer
                            - type: string
                            pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"
                        requests:
                          type: object
                          additionalProperties:
                            x-kubernetes-int-or-string: true
                            anyOf:
                            - type: integer
                            - type: string
                            pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"
                    restartPolicy:
                      type: string
                    restartPolicyRules:
                      type: array
                      items:
                        type: object
                        properties:
                          action:
                            type: string
                          exitCodes:
                            type: object
                            properties:
                              operator:
                                type: string
                              values:
                                type: array
                                items:
                                  type: integer
                                  format: int32
                            required:
                            - operator
                        required:
                        - action
                    securityContext:
                      type: object
                      properties:
                        allowPrivilegeEscalation:
                          type: boolean
                        appArmorProfile:
                          type: object
                          properties:
                            localhostProfile:
                              type: string
                            type:
                              type: string
                          required:
                          - type
                        capabilities:
                          type: object
                          properties:
                            add:
                              type: array
                              items:
                                type: string
                            drop:
                              type: array
                              items:
                                type: string
                        privileged:
                          type: boolean
                        procMount:
                          type: string
                        readOnlyRootFilesystem:
                          type: boolean
                        runAsGroup:
                          type: integer
                          format: int64
                        runAsNonRoot:
                          type: boolean
                        runAsUser:
                          type: integer
                          format: int64
                        seLinuxOptions:
                          type: object
                          properties:
                            level:
                              type: string
                            role:
                              type: string
                            type:
                              type: string
                            user:
                              type: string
                        seccompProfile:
                          type: object
                          properties:
                            localhostProfile:
                              type: string
                            type:
                              type: string
                          required:
                          - type
                        windowsOptions:
                          type: object
                          properties:
                            gmsaCredentialSpec:
                              type: string
                            gmsaCredentialSpecName:
                              type: string
                            hostProcess:
                              type: boolean
                            runAsUserName:
                              type: string
                    startupProbe:
                      type: object
                      properties:
                        exec:
                          type: object
                          properties:
                            command:
                              type: array
                              items:
                                type: string
                        failureThreshold:
                          type: integer
                          format: int32
                        grpc:
                          type: object
                          properties:
                            mode:
                              type: string
                            port:
                              type: integer
                              format: int32
                            service:
                              type: string
                          required:
                          - port
                        httpGet:
                          type: object
                          properties:
                            host:
                              type: string
                            httpHeaders:
                              type: array
                              items:
                                type: object
                                properties:
                                  name:
                                    type: string
                                  value:
                                    type: string
                                required:
                                - name
                                - value
                            path:
                              type: string
                            port:
                              x-kubernetes-int-or-string: true
                            protocol:
                              type: string
                            scheme:
                              type: string
                          required:
                          - port
                        initialDelaySeconds:
                          type: integer
                          format: int32
                        periodSeconds:
                          type: integer
                          format: int32
                        successThreshold:
                          type: integer
                          format: int32
                        tcpSocket:
                          type: object
                          properties:
                            host:
                              type: string
                            port:
                              x-kubernetes-int-or-string: true
                          required:
                          - port
                        terminationGracePeriodSeconds:
                          type: integer
                          format: int64
                        timeoutSeconds:
                          type: integer
                          format: int32
                    stdin:
                      type: boolean
                    stdinOnce:
                      type: boolean
                    terminationMessagePath:
                      type: string
                    terminationMessagePolicy:
                      type: string
                    tty:
                      type: boolean
                    volumeDevices:
                      type: array
                      items:
                        type: object
                        properties:
                          devicePath:
                            type: string
                          name:
                            type: string
                        required:
                        - devicePath
                        - name
                    volumeMounts:
                      type: array
                      items:
                        type: object
                        properties:
                          bindMountOptions:
                            type: array
                            items:
                              type: string
                          mountPath:
                            type: string
                          mountPropagation:
                            type: string
                          name:
                            type: string
                          readOnly:
                            type: boolean
                          recursiveReadOnly:
                            type: string
                          subPath:
                            type: string
                          subPathExpr:
                            type: string
                        required:
                        - mountPath
                        - name
                    workingDir:
                      type: string
                  required:
                  - name
              additionalContainers:
                type: array
                items:
                  type: object
                  properties:
                    args:
                      type: array
                      items:
                        type: string
                    command:
                      type: array
                      items:
                        type: string
                    env:
                      type: array
                      items:
                        type: object
                        properties:
                          name:
                            type: string
                          value:
                            type: string
                          valueFrom:
                            type: object
                            properties:
                              configMapKeyRef:
                                type: object
                                properties:
                                  key:
                                    type: string
                                  name:
                                    type: string
                                  optional:
                                    type: boolean
                                required:
                                - key
                              fieldRef:
                                type: object
                                properties:
                                  apiVersion:
                                    type: string
                                  fieldPath:
                                    type: string
                                required:
                                - fieldPath
                              fileKeyRef:
                                type: object
                                properties:
                                  key:
                                    type: string
                                  optional:
                                    type: boolean
                                  path:
                                    type: string
                                  volumeName:
                                    type: string
                                required:
                                - key
                                - path
                                - volumeName
                              resourceFieldRef:
                                type: object
                                properties:
                                  containerName:
                                    type: string
                                  divisor:
                                    x-kubernetes-int-or-string: true
                                    anyOf:
                                    - type: integer
                                    - type: string
                                    pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"
                                  resource:
                                    type: string
                                required:
                                - resource
                              secretKeyRef:
                                type: object
                                properties:
                                  key:
                                    type: string
                                  name:
                                    type: string
                                  optional:
                                    type: boolean
                                required:
                                - key
                        required:
                        - name
                    envFrom:
                      type: array
                      items:
                        type: object
                        properties:
                          configMapRef:
                            type: object
                            properties:
                              name:
                                type: string
                              optional:
                                type: boolean
                          prefix:
                            type: string
                          secretRef:
                            type: object
                            properties:
                              name:
                                type: string
                              optional:
                                type: boolean
                    image:
                      type: string
                    imagePullPolicy:
                      type: string
                    lifecycle:
                      type: object
                      properties:
                        postStart:
                          type: object
                          properties:
                            exec:
                              type: object
                              properties:
                                command:
                                  type: array
                                  items:
                                    type: string
                            httpGet:
                              type: object
                              properties:
                                host:
                                  type: string
                                httpHeaders:
                                  type: array
                                  items:
                                    type: object
                                    properties:
                                      name:
                                        type: string
                                      value:
                                        type: string
                                    required:
                                    - name
                                    - value
                                path:
                                  type: string
                                port:
                                  x-kubernetes-int-or-string: true
                                protocol:
                                  type: string
                                scheme:
                                  type: string
                              required:
                              - port
                            sleep:
                              type: object
                              properties:
                                seconds:
                                  type: integer
                                  format: int64
                              required:
                              - seconds
                            tcpSocket:
                              type: object
                              properties:
                                host:
                                  type: string
                                port:
                                  x-kubernetes-int-or-string: true
                              required:
                              - port
                        preStop:
                          type: object
                          properties:
                            exec:
                              type: object
                              properties:
                                command:
                                  type: array
                                  items:
                                    type: string
                            httpGet:
                              type: object
                              properties:
                                host:
                                  type: string
                                httpHeaders:
                                  type: array
                                  items:
                                    type: object
                                    properties:
                                      name:
                                        type: string
                                      value:
                                        type: string
                                    required:
                                    - name
                                    - value
                                path:
                                  type: string
                                port:
                                  x-kubernetes-int-or-string: true
                                protocol:
                                  type: string
                                scheme:
                                  type: string
                              required:
                              - port
                            sleep:
                              type: object
                              properties:
                                seconds:
                                  type: integer
                                  format: int64
                              required:
                              - seconds
                            tcpSocket:
                              type: object
                              properties:
                                host:
                                  type: string
                                port:
                                  x-kubernetes-int-or-string: true
                              required:
                              - port
                        stopSignal:
                          type: string
                    livenessProbe:
                      type: object
                      properties:
                        exec:
                          type: object
                          properties:
                            command:
                              type: array
                              items:
                                type: string
                        failureThreshold:
                          type: integer
                          format: int32
                        grpc:
                          type: object
                          properties:
                            mode:
                              type: string
                            port:
                              type: integer
                              format: int32
                            service:
                              type: string
                          required:
                          - port
                        httpGet:
                          type: object
                          properties:
                            host:
                              type: string
                            httpHeaders:
                              type: array
                              items:
                                type: object
                                properties:
                                  name:
                                    type: string
                                  value:
                                    type: string
                                required:
                                - name
                                - value
                            path:
                              type: string
                            port:
                              x-kubernetes-int-or-string: true
                            protocol:
                              type: string
                            scheme:
                              type: string
                          required:
                          - port
                        initialDelaySeconds:
                          type: integer
                          format: int32
                        periodSeconds:
                          type: integer
                          format: int32
                        successThreshold:
                          type: integer
                          format: int32
                        tcpSocket:
                          type: object
                          properties:
                            host:
                              type: string
                            port:
                              x-kubernetes-int-or-string: true
                          required:
                          - port
                        terminationGracePeriodSeconds:
                          type: integer
                          format: int64
                        timeoutSeconds:
                          type: integer
                          format: int32
                    name:
                      type: string
                    ports:
                      type: array
                      items:
                        type: object
                        properties:
                          containerPort:
                            type: integer
                            format: int32
                          hostIP:
                            type: string
                          hostPort:
                            type: integer
                            format: int32
                          name:
                            type: string
                          protocol:
                            type: string
                        required:
                        - containerPort
                    readinessProbe:
                      type: object
                      properties:
                        exec:
                          type: object
                          properties:
                            command:
                              type: array
                              items:
                                type: string
                        failureThreshold:
                          type: integer
                          format: int32
                        grpc:
                          type: object
                          properties:
                            mode:
                              type: string
                            port:
                              type: integer
                              format: int32
                            service:
                              type: string
                          required:
                          - port
                        httpGet:
                          type: object
                          properties:
                            host:
                              type: string
                            httpHeaders:
                              type: array
                              items:
                                type: object
                                properties:
                                  name:
                                    type: string
                                  value:
                                    type: string
                                required:
                                - name
                                - value
                            path:
                              type: string
                            port:
                              x-kubernetes-int-or-string: true
                            protocol:
                              type: string
                            scheme:
                              type: string
                          required:
                          - port
                        initialDelaySeconds:
                          type: integer
                          format: int32
                        periodSeconds:
                          type: integer
                          format: int32
                        successThreshold:
                          type: integer
                          format: int32
                        tcpSocket:
                          type: object
                          properties:
                            host:
                              type: string
                            port:
                              x-kubernetes-int-or-string: true
                          required:
                          - port
                        terminationGracePeriodSeconds:
                          type: integer
                          format: int64
                        timeoutSeconds:
                          type: integer
                          format: int32
                    resizePolicy:
                      type: array
                      items:
                        type: object
                        properties:
                          resourceName:
                            type: string
                          restartPolicy:
                            type: string
                        required:
                        - resourceName
                        - restartPolicy
                    resources:
                      type: object
                      properties:
                        claims:
                          type: array
                          items:
                            type: object
                            properties:
                              name:
                                type: string
                              request:
                                type: string
                            required:
                            - name
                        limits:
                          type: object
                          additionalProperties:
                            x-kubernetes-int-or-string: true
                            anyOf:
                            - type: integer
                            - type: string
                            pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"
                        requests:
                          type: object
                          additionalProperties:
                            x-kubernetes-int-or-string: true
                            anyOf:
                            - type: integer
                            - type: string
                            pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"
                    restartPolicy:
                      type: string
                    restartPolicyRules:
                      type: array
                      items:
                        type: object
                        properties:
                          action:
                            type: string
                          exitCodes:
                            type: object
                            properties:
                              operator:
                                type: string
                              values:
                                type: array
                                items:
                                  type: integer
                                  format: int32
                            required:
                            - operator
                        required:
                        - action
                    securityContext:
                      type: object
                      properties:
                        allowPrivilegeEscalation:
                          type: boolean
                        appArmorProfile:
                          type: object
                          properties:
                            localhostProfile:
                              type: string
                            type:
                              type: string
                          required:
                          - type
                        capabilities:
                          type: object
                          properties:
                            add:
                              type: array
                              items:
                                type: string
                            drop:
                              type: array
                              items:
                                type: string
                        privileged:
                          type: boolean
                        procMount:
                          type: string
                        readOnlyRootFilesystem:
                          type: boolean
                        runAsGroup:
                          type: integer
                          format: int64
                        runAsNonRoot:
                          type: boolean
                        runAsUser:
                          type: integer
                          format: int64
                        seLinuxOptions:
                          type: object
                          properties:
                            level:
                              type: string
                            role:
                              type: string
                            type:
                              type: string
                            user:
                              type: string
                        seccompProfile:
                          type: object
                          properties:
                            localhostProfile:
                              type: string
                            type:
                              type: string
                          required:
                          - type
                        windowsOptions:
                          type: object
                          properties:
                            gmsaCredentialSpec:
                              type: string
                            gmsaCredentialSpecName:
                              type: string
                            hostProcess:
                              type: boolean
                            runAsUserName:
                              type: string
                    startupProbe:
                      type: object
                      properties:
                        exec:
                          type: object
                          properties:
                            command:
                              type: array
                              items:
                                type: string
                        failureThreshold:
                          type: integer
                          format: int32
                        grpc:
                          type: object
                          properties:
                            mode:
                              type: string
                            port:
                              type: integer
                              format: int32
                            service:
                              type: string
                          required:
                          - port
                        httpGet:
                          type: object
                          properties:
                            host:
                              type: string
                            httpHeaders:
                              type: array
                              items:
                                type: object
                                properties:
                                  name:
                                    type: string
                                  value:
                                    type: string
                                required:
                                - name
                                - value
                            path:
                              type: string
                            port:
                              x-kubernetes-int-or-string: true
                            protocol:
                              type: string
                            scheme:
                              type: string
                          required:
                          - port
                        initialDelaySeconds:
                          type: integer
                          format: int32
                        periodSeconds:
                          type: integer
                          format: int32
                        successThreshold:
                          type: integer
                          format: int32
                        tcpSocket:
                          type: object
                          properties:
                            host:
                              type: string
                            port:
                              x-kubernetes-int-or-string: true
                          required:
                          - port
                        terminationGracePeriodSeconds:
                          type: integer
                          format: int64
                        timeoutSeconds:
                          type: integer
                          format: int32
                    stdin:
                      type: boolean
                    stdinOnce:
                      type: boolean
                    terminationMessagePath:
                      type: string
                    terminationMessagePolicy:
                      type: string
                    tty:
                      type: boolean
                    volumeDevices:
                      type: array
                      items:
                        type: object
                        properties:
                          devicePath:
                            type: string
                          name:
                            type: string
                        required:
                        - devicePath
                        - name
                    volumeMounts:
                      type: array
                      items:
                        type: object
                        properties:
                          bindMountOptions:
                            type: array
                            items:
                              type: string
                          mountPath:
                            type: string
                          mountPropagation:
                            type: string
                          name:
                            type: string
                          readOnly:
                            type: boolean
                          recursiveReadOnly:
                            type: string
                          subPath:
                            type: string
                          subPathExpr:
                            type: string
                        required:
                        - mountPath
                        - name
                    workingDir:
                      type: string
                  required:
                  - name
              lifecycle:
                type: object
                properties:
                  postStart:
                    type: object
                    properties:
                      exec:
                        type: object
                        properties:
                          command:
                            type: array
                            items:
                              type: string
                      httpGet:
                        type: object
                        properties:
                          host:
                            type: string
                          httpHeaders:
                            type: array
                            items:
                              type: object
                              properties:
                                name:
                                  type: string
                                value:
                                  type: string
                              required:
                              - name
                              - value
                          path:
                            type: string
                          port:
                            x-kubernetes-int-or-string: true
                          protocol:
                            type: string
                          scheme:
                            type: string
                        required:
                        - port
                      sleep:
                        type: object
                        properties:
                          seconds:
                            type: integer
                            format: int64
                        required:
                        - seconds
                      tcpSocket:
                        type: object
                        properties:
                          host:
                            type: string
                          port:
                            x-kubernetes-int-or-string: true
                        required:
                        - port
                  preStop:
                    type: object
                    properties:
                      exec:
                        type: object
                        properties:
                          command:
                            type: array
                            items:
                              type: string
                      httpGet:
                        type: object
                        properties:
                          host:
                            type: string
                          httpHeaders:
                            type: array
                            items:
                              type: object
                              properties:
                                name:
                                  type: string
                                value:
                                  type: string
                              required:
                              - name
                              - value
                          path:
                            type: string
                          port:
                            x-kubernetes-int-or-string: true
                          protocol:
                            type: string
                          scheme:
                            type: string
                        required:
                        - port
                      sleep:
                        type: object
                        properties:
                          seconds:
                            type: integer
                            format: int64
                        required:
                        - seconds
                      tcpSocket:
                        type: object
                        properties:
                          host:
                            type: string
                          port:
                            x-kubernetes-int-or-string: true
                        required:
                        - port
                  stopSignal:
                    type: string
              securityContext:
                type: object
                properties:
                  allowPrivilegeEscalation:
                    type: boolean
                  appArmorProfile:
                    type: object
                    properties:
                      localhostProfile:
                        type: string
                      type:
                        type: string
                    required:
                    - type
                  capabilities:
                    type: object
                    properties:
                      add:
                        type: array
                        items:
                          type: string
                      drop:
                        type: array
                        items:
                          type: string
                  privileged:
                    type: boolean
                  procMount:
                    type: string
                  readOnlyRootFilesystem:
                    type: boolean
                  runAsGroup:
                    type: integer
                    format: int64
                  runAsNonRoot:
                    type: boolean
                  runAsUser:
                    type: integer
                    format: int64
                  seLinuxOptions:
                    type: object
                    properties:
                      level:
                        type: string
                      role:
                        type: string
                      type:
                        type: string
                      user:
                        type: string
                  seccompProfile:
                    type: object
                    properties:
                      localhostProfile:
                        type: string
                      type:
                        type: string
                    required:
                    - type
                  windowsOptions:
                    type: object
                    properties:
                      gmsaCredentialSpec:
                        type: string
                      gmsaCredentialSpecName:
                        type: string
                      hostProcess:
                        type: boolean
                      runAsUserName:
                        type: string
              podSecurityContext:
                type: object
                properties:
                  appArmorProfile:
                    type: object
                    properties:
                      localhostProfile:
                        type: string
                      type:
                        type: string
                    required:
                    - type
                  fsGroup:
                    type: integer
                    format: int64
                  fsGroupChangePolicy:
                    type: string
                  runAsGroup:
                    type: integer
                    format: int64
                  runAsNonRoot:
                    type: boolean
                  runAsUser:
                    type: integer
                    format: int64
                  seLinuxChangePolicy:
                    type: string
                  seLinuxOptions:
                    type: object
                    properties:
                      level:
                        type: string
                      role:
                        type: string
                      type:
                        type: string
                      user:
                        type: string
                  seccompProfile:
                    type: object
                    properties:
                      localhostProfile:
                        type: string
                      type:
                        type: string
                    required:
                    - type
                  supplementalGroups:
                    type: array
                    items:
                      type: integer
                      format: int64
                  supplementalGroupsPolicy:
                    type: string
                  sysctls:
                    type: array
                    items:
                      type: object
                      properties:
                        name:
                          type: string
                        value:
                          type: string
                      required:
                      - name
                      - value
                  windowsOptions:
                    type: object
                    properties:
                      gmsaCredentialSpec:
                        type: string
                      gmsaCredentialSpecName:
                        type: string
                      hostProcess:
                        type: boolean
                      runAsUserName:
                        type: string
              podAnnotations:
                type: object
                additionalProperties:
                  type: string
              podDisruptionBudget:
                type: object
                properties:
                  minAvailable:
                    x-kubernetes-int-or-string: true
                  maxUnavailable:
                    x-kubernetes-int-or-string: true
                description: The default is maxUnavailable 1.
              nodeSelector:
                type: object
                additionalProperties:
                  type: string
              affinity:
                type: object
                properties:
                  nodeAffinity:
                    type: object
                    properties:
                      preferredDuringSchedulingIgnoredDuringExecution:
                        type: array
                        items:
                          type: object
                          properties:
                            preference:
                              type: object
                              properties:
                                matchExpressions:
                                  type: array
                                  items:
                                    type: object
                                    properties:
                                      key:
                                        type: string
                                      operator:
                                        type: string
                                      values:
                                        type: array
                                        items:
                                          type: string
                                    required:
                                    - key
                                    - operator
                                matchFields:
                                  type: array
                                  items:
                                    type: object
                                    properties:
                                      key:
                                        type: string
                                      operator:
                                        type: string
                                      values:
                                        type: array
                                        items:
                                          type: string
                                    required:
                                    - key
                                    - operator
                            weight:
                              type: integer
                              format: int32
                          required:
                          - preference
                          - weight
                      requiredDuringSchedulingIgnoredDuringExecution:
                        type: object
                        properties:
                          nodeSelectorTerms:
                            type: array
                            items:
                              type: object
                              properties:
                                matchExpressions:
                                  type: array
                                  items:
                                    type: object
                                    properties:
                                      key:
                                        type: string
                                      operator:
                                        type: string
                                      values:
                                        type: array
                                        items:
                                          type: string
                                    required:
                                    - key
                                    - operator
                                matchFields:
                                  type: array
                                  items:
                                    type: object
                                    properties:
                                      key:
                                        type: string
                                      operator:
                                        type: string
                                      values:
                                        type: array
                                        items:
                                          type: string
                                    required:
                                    - key
                                    - operator
                        required:
                        - nodeSelectorTerms
                  podAffinity:
                    type: object
                    properties:
                      preferredDuringSchedulingIgnoredDuringExecution:
                        type: array
                        items:
                          type: object
                          properties:
                            podAffinityTerm:
                              type: object
                              properties:
                                labelSelector:
                                  type: object
                                  properties:
                                    matchExpressions:
                                      type: array
                                      items:
                                        type: object
                                        properties:
                                          key:
                                            type: string
                                          operator:
                                            type: string
                                          values:
                                            type: array
                                            items:
                                              type: string
                                        required:
                                        - key
                                        - operator
                                    matchLabels:
                                      type: object
                                      additionalProperties:
                                        type: string
                                matchLabelKeys:
                                  type: array
                                  items:
                                    type: string
                                mismatchLabelKeys:
                                  type: array
                                  items:
                                    type: string
                                namespaceSelector:
                                  type: object
                                  properties:
                                    matchExpressions:
                                      type: array
                                      items:
                                        type: object
                                        properties:
                                          key:
                                            type: string
                                          operator:
                                            type: string
                                          values:
                                            type: array
                                            items:
                                              type: string
                                        required:
                                        - key
                                        - operator
                                    matchLabels:
                                      type: object
                                      additionalProperties:
                                        type: string
                                namespaces:
                                  type: array
                                  items:
                                    type: string
                                topologyKey:
                                  type: string
                              required:
                              - topologyKey
                            weight:
                              type: integer
                              format: int32
                          required:
                          - podAffinityTerm
                          - weight
                      requiredDuringSchedulingIgnoredDuringExecution:
                        type: array
                        items:
                          type: object
                          properties:
                            labelSelector:
                              type: object
                              properties:
                                matchExpressions:
                                  type: array
                                  items:
                                    type: object
                                    properties:
                                      key:
                                        type: string
                                      operator:
                                        type: string
                                      values:
                                        type: array
                                        items:
                                          type: string
                                    required:
                                    - key
                                    - operator
                                matchLabels:
                                  type: object
                                  additionalProperties:
                                    type: string
                            matchLabelKeys:
                              type: array
                              items:
                                type: string
                            mismatchLabelKeys:
                              type: array
                              items:
                                type: string
                            namespaceSelector:
                              type: object
                              properties:
                                matchExpressions:
                                  type: array
                                  items:
                                    type: object
                                    properties:
                                      key:
                                        type: string
                                      operator:
                                        type: string
                                      values:
                                        type: array
                                        items:
                                          type: string
                                    required:
                                    - key
                                    - operator
                                matchLabels:
                                  type: object
                                  additionalProperties:
                                    type: string
                            namespaces:
                              type: array
                              items:
                                type: string
                            topologyKey:
                              type: string
                          required:
                          - topologyKey
                  podAntiAffinity:
                    type: object
                    properties:
                      preferredDuringSchedulingIgnoredDuringExecution:
                        type: array
                        items:
                          type: object
                          properties:
                            podAffinityTerm:
                              type: object
                              properties:
                                labelSelector:
                                  type: object
                                  properties:
                                    matchExpressions:
                                      type: array
                                      items:
                                        type: object
                                        properties:
                                          key:
                                            type: string
                                          operator:
                                            type: string
                                          values:
                                            type: array
                                            items:
                                              type: string
                                        required:
                                        - key
                                        - operator
                                    matchLabels:
                                      type: object
                                      additionalProperties:
                                        type: string
                                matchLabelKeys:
                                  type: array
                                  items:
                                    type: string
                                mismatchLabelKeys:
                                  type: array
                                  items:
                                    type: string
                                namespaceSelector:
                                  type: object
                                  properties:
                                    matchExpressions:
                                      type: array
                                      items:
                                        type: object
                                        properties:
                                          key:
                                            type: string
                                          operator:
                                            type: string
                                          values:
                                            type: array
                                            items:
                                              type: string
                                        required:
                                        - key
                                        - operator
                                    matchLabels:
                                      type: object
                                      additionalProperties:
                                        type: string
                                namespaces:
                                  type: array
                                  items:
                                    type: string
                                topologyKey:
                                  type: string
                              required:
                              - topologyKey
                            weight:
                              type: integer
                              format: int32
                          required:
                          - podAffinityTerm
                          - weight
                      requiredDuringSchedulingIgnoredDuringExecution:
                        type: array
                        items:
                          type: object
                          properties:
                            labelSelector:
                              type: object
                              properties:
                                matchExpressions:
                                  type: array
                                  items:
                                    type: object
                                    properties:
                                      key:
                                        type: string
                                      operator:
                                        type: string
                                      values:
                                        type: array
                                        items:
                                          type: string
                                    required:
                                    - key
                                    - operator
                                matchLabels:
                                  type: object
                                  additionalProperties:
                                    type: string
                            matchLabelKeys:
                              type: array
                              items:
                                type: string
                            mismatchLabelKeys:
                              type: array
                              items:
                                type: string
                            namespaceSelector:
                              type: object
                              properties:
                                matchExpressions:
                                  type: array
                                  items:
                                    type: object
                                    properties:
                                      key:
                                        type: string
                                      operator:
                                        type: string
                                      values:
                                        type: array
                                        items:
                                          type: string
                                    required:
                                    - key
                                    - operator
                                matchLabels:
                                  type: object
                                  additionalProperties:
                                    type: string
                            namespaces:
                              type: array
                              items:
                                type: string
                            topologyKey:
                              type: string
                          required:
                          - topologyKey
              tolerations:
                type: array
                items:
                  type: object
                  properties:
                    effect:
                      type: string
                    key:
                      type: string
                    operator:
                      type: string
                    tolerationSeconds:
                      type: integer
                      format: int64
                    value:
                      type: string
              topologySpreadConstraints:
                type: array
                items:
                  type: object
                  properties:
                    labelSelector:
                      type: object
                      properties:
                        matchExpressions:
                          type: array
                          items:
                            type: object
                            properties:
                              key:
                                type: string
                              operator:
                                type: string
                              values:
                                type: array
                                items:
                                  type: string
                            required:
                            - key
                            - operator
                        matchLabels:
                          type: object
                          additionalProperties:
                            type: string
                    matchLabelKeys:
                      type: array
                      items:
                        type: string
                    maxSkew:
                      type: integer
                      format: int32
                    minDomains:
                      type: integer
                      format: int32
                    nodeAffinityPolicy:
                      type: string
                    nodeTaintsPolicy:
                      type: string
                    topologyKey:
                      type: string
                    whenUnsatisfiable:
                      type: string
                  required:
                  - maxSkew
                  - topologyKey
                  - whenUnsatisfiable
              priorityClassName:
                type: string
              terminationGracePeriodSeconds:
                type: integer
                format: int64
              hostNetwork:
                type: boolean
              hostPID:
                type: boolean
              hostUsers:
                type: boolean
              hostAliases:
                type: array
                items:
                  type: object
                  properties:
                    hostnames:
                      type: array
                      items:
                        type: string
                    ip:
                      type: string
                  required:
                  - ip
              shareProcessNamespace:
                type: boolean
              dnsPolicy:
                type: string
              podDnsConfig:
                type: object
                properties:
                  nameservers:
                    type: array
                    items:
                      type: string
                  options:
                    type: array
                    items:
                      type: object
                      properties:
                        name:
                          type: string
                        value:
                          type: string
                  searches:
                    type: array
                    items:
                      type: string
              ipFamilies:
                type: array
                items:
                  type: string
              ipFamilyPolicy:
                type: string
                default: SingleStack
              trafficDistribution:
                type: string
              sessionAffinity:
                type: string
              sessionAffinityConfig:
                type: object
                properties:
                  clientIP:
                    type: object
                    properties:
                      timeoutSeconds:
                        type: integer
                        format: int32
              networkPolicy:
                type: object
                properties:
                  enabled:
                    type: boolean
                    description: Create a NetworkPolicy that admits traffic to the container's ports.
              observability:
                type: object
                properties:
                  metrics:
                    type: object
                    properties:
                      enableMetrics:
                        type: boolean
                        description: Create a ServiceMonitor, or for a sidecar a PodMonitor.
                      disablePrometheusAnnotations:
                        type: boolean
                        description: Leave the prometheus.io annotations off the pods.
                      extraLabels:
                        type: object
                        additionalProperties:
                          type: string
                        description: Labels for the monitor.
              allocationStrategy:
                type: string
                enum:
                - least-weighted
                - consistent-hashing
                - per-node
                default: consistent-hashing
              filterStrategy:
                type: string
                enum:
                - ""
                - relabel-config
                default: relabel-config
              prometheusCR:
                type: object
                properties:
                  enabled:
                    type: boolean
                  allowNamespaces:
                    type: array
                    items:
                      type: string
                  denyNamespaces:
                    type: array
                    items:
                      type: string
                  secretNamespaces:
                    type: array
                    items:
                      type: string
                  scrapeInterval:
                    type: string
                    format: duration
                    default: 30s
                  evaluationInterval:
                    type: string
                    format: duration
                    default: 30s
                  scrapeProtocols:
                    type: array
                    items:
                      type: string
                  scrapeClasses:
                    type: array
                    items:
                      type: object
                      description: The schema of a mapping with any content.
                      x-kubernetes-preserve-unknown-fields: true
                  denyFSAccessThroughSMs:
                    type: boolean
                  serviceMonitorSelector:
                    type: object
                    properties:
                      matchExpressions:
                        type: array
                        items:
                          type: object
                          properties:
                            key:
                              type: string
                            operator:
                              type: string
                            values:
                              type: array
                              items:
                                type: string
                          required:
                          - key
                          - operator
                      matchLabels:
                        type: object
                        additionalProperties:
                          type: string
                  serviceMonitorNamespaceSelector:
                    type: object
                    properties:
                      matchExpressions:
                        type: array
                        items:
                          type: object
                          properties:
                            key:
                              type: string
                            operator:
                              type: string
                            values:
                              type: array
                              items:
                                type: string
                          required:
                          - key
                          - operator
                      matchLabels:
                        type: object
                        additionalProperties:
                          type: string
                    default: {}
                  podMonitorSelector:
                    type: object
                    properties:
                      matchExpressions:
                        type: array
                        items:
                          type: object
                          properties:
                            key:
                              type: string
                            operator:
                              type: string
                            values:
                              type: array
                              items:
                                type: string
                          required:
                          - key
                          - operator
                      matchLabels:
                        type: object
                        additionalProperties:
                          type: string
                  podMonitorNamespaceSelector:
                    type: object
                    properties:
                      matchExpressions:
                        type: array
                        items:
                          type: object
                          properties:
                            key:
                              type: string
                            operator:
                              type: string
                            values:
                              type: array
                              items:
                                type: string
                          required:
                          - key
                          - operator
                      matchLabels:
                        type: object
                        additionalProperties:
                          type: string
                    default: {}
                  probeSelector:
                    type: object
                    properties:
                      matchExpressions:
                        type: array
                        items:
                          type: object
                          properties:
                            key:
                              type: string
                            operator:
                              type: string
                            values:
                              type: array
                              items:
                                type: string
                          required:
                          - key
                          - operator
                      matchLabels:
                        type: object
                        additionalProperties:
                          type: string
                  probeNamespaceSelector:
                    type: object
                    properties:
                      matchExpressions:
                        type: array
                        items:
                          type: object
                          properties:
                            key:
                              type: string
                            operator:
                              type: string
                            values:
                              type: array
                              items:
                                type: string
                          required:
                          - key
                          - operator
                      matchLabels:
                        type: object
                        additionalProperties:
                          type: string
                    default: {}
                  scrapeConfigSelector:
                    type: object
                    properties:
                      matchExpressions:
                        type: array
                        items:
                          type: object
                          properties:
                            key:
                              type: string
                            operator:
                              type: string
                            values:
                              type: array
                              items:
                                type: string
                          required:
                          - key
                          - operator
                      matchLabels:
                        type: object
                        additionalProperties:
                          type: string
                  scrapeConfigNamespaceSelector:
                    type: object
                    properties:
                      matchExpressions:
                        type: array
                        items:
                          type: object
                          properties:
                            key:
                              type: string
                            operator:
                              type: string
                            values:
                              type: array
                              items:
                                type: string
                          required:
                          - key
                          - operator
                      matchLabels:
                        type: object
                        additionalProperties:
                          type: string
                    default: {}
                description: Discovery through the Prometheus Operator's resources. An absent selector selects nothing, an empty one everything.
              mtls:
                type: object
                properties:
                  enabled:
                    type: boolean
                  useCertManager:
                    type: boolean
                    description: Have cert-manager issue the certificates. With false, tls must name them.
                    default: true
                  tls:
                    type: object
                    properties:
                      certificateAuthorityCertificate:
                        type: object
                        properties:
                          secret:
                            type: object
                            properties:
                              name:
                                type: string
                                minLength: 1
                              key:
                                type: string
                                description: The default is ca.crt, tls.crt or tls.key.
                            required:
                            - name
                          configMap:
                            type: object
                            properties:
                              name:
                                type: string
                                minLength: 1
                              key:
                                type: string
                                description: The default is ca.crt, tls.crt or tls.key.
                            required:
                            - name
                        description: Exactly one of the two.
                      serverCertificate:
                        type: object
                        properties:
                          certificateSecret:
                            type: object
                            properties:
                              name:
                                type: string
                                minLength: 1
                              key:
                                type: string
                                description: The default is ca.crt, tls.crt or tls.key.
                            required:
                            - name
                          keySecret:
                            type: object
                            properties:
                              name:
                                type: string
                                minLength: 1
                              key:
                                type: string
                                description: The default is ca.crt, tls.crt or tls.key.
                            required:
                            - name
                        required:
                        - certificateSecret
                        - keySecret
                      clientCertificate:
                        type: object
                        properties:
                          certificateSecret:
                            type: object
                            properties:
                              name:
                                type: string
                                minLength: 1
                              key:
                                type: string
                                description: The default is ca.crt, tls.crt or tls.key.
                            required:
                            - name
                          keySecret:
                            type: object
                            properties:
                              name:
                                type: string
                                minLength: 1
                              key:
                                type: string
                                description: The default is ca.crt, tls.crt or tls.key.
                            required:
                            - name
                        required:
                        - certificateSecret
                        - keySecret
                description: Mutual TLS between the allocator and its collectors.
              allowInsecureAuthSecrets:
                type: boolean
                description: Serve scrape credentials without TLS.
              collectorNotReadyGracePeriod:
                type: string
                description: How long a collector that is not ready keeps its targets.
                format: duration
                default: 30s
              global:
                type: object
                description: Prometheus's global section. The default is that of the attached collector.
                x-kubernetes-preserve-unknown-fields: true
              scrapeConfigs:
                type: array
                items:
                  type: object
                  description: The schema of a mapping with any content.
                  x-kubernetes-preserve-unknown-fields: true
                description: Jobs besides those of the attached collector.
              livenessProbe:
                type: object
                properties:
                  exec:
                    type: object
                    properties:
                      command:
                        type: array
                        items:
                          type: string
                  failureThreshold:
                    type: integer
                    format: int32
                  grpc:
                    type: object
                    properties:
                      mode:
                        type: string
                      port:
                        type: integer
                        format: int32
                      service:
                        type: string
                    required:
                    - port
                  httpGet:
                    type: object
                    properties:
                      host:
                        type: string
                      httpHeaders:
                        type: array
                        items:
                          type: object
                          properties:
                            name:
                              type: string
                            value:
                              type: string
                          required:
                          - name
                          - value
                      path:
                        type: string
                      port:
                        x-kubernetes-int-or-string: true
                      protocol:
                        type: string
                      scheme:
                        type: string
                    required:
                    - port
                  initialDelaySeconds:
                    type: integer
                    format: int32
                  periodSeconds:
                    type: integer
                    format: int32
                  successThreshold:
                    type: integer
                    format: int32
                  tcpSocket:
                    type: object
                    properties:
                      host:
                        type: string
                      port:
                        x-kubernetes-int-or-string: true
                    required:
                    - port
                  terminationGracePeriodSeconds:
                    type: integer
                    format: int64
                  timeoutSeconds:
                    type: integer
                    format: int32
              readinessProbe:
                type: object
                properties:
                  exec:
                    type: object
                    properties:
                      command:
                        type: array
                        items:
                          type: string
                  failureThreshold:
                    type: integer
                    format: int32
                  grpc:
                    type: object
                    properties:
                      mode:
                        type: string
                      port:
                        type: integer
                        format: int32
                      service:
                        type: string
                    required:
                    - port
                  httpGet:
                    type: object
                    properties:
                      host:
                        type: string
                      httpHeaders:
                        type: array
                        items:
                          type: object
                          properties:
                            name:
                              type: string
                            value:
                              type: string
                          required:
                          - name
                          - value
                      path:
                        type: string
                      port:
                        x-kubernetes-int-or-string: true
                      protocol:
                        type: string
                      scheme:
                        type: string
                    required:
                    - port
                  initialDelaySeconds:
                    type: integer
                    format: int32
                  periodSeconds:
                    type: integer
                    format: int32
                  successThreshold:
                    type: integer
                    format: int32
                  tcpSocket:
                    type: object
                    properties:
                      host:
                        type: string
                      port:
                        x-kubernetes-int-or-string: true
                    required:
                    - port
                  terminationGracePeriodSeconds:
                    type: integer
                    format: int64
                  timeoutSeconds:
                    type: integer
                    format: int32
            description: A target allocator, which shares Prometheus scrape targets among collectors.
          status:
            type: object
            properties:
              version:
                type: string
              image:
                type: string
              observedGeneration:
                type: integer
                format: int64
              scale:
                type: object
                properties:
                  selector:
                    type: string
                  replicas:
                    type: integer
                    format: int32
                  statusReplicas:
                    type: string
                    description: Ready pods, a slash, and all pods.
              availability:
                type: object
                properties:
                  available:
                    type: boolean
                  reason:
                    type: string
                  message:
                    type: string
                required:
                - available
                - reason
                - message
                description: Whether all the pods that are wanted are ready, and what is in the way.
              warnings:
                type: array
                items:
                  type: string
                description: What was asked for and has no effect.
              conditions:
                type: array
                items:
                  type: object
                  properties:
                    lastTransitionTime:
                      type: string
                      format: date-time
                    message:
                      type: string
                    observedGeneration:
                      type: integer
                      format: int64
                    reason:
                      type: string
                    status:
                      type: string
                    type:
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys:
                - type
            description: The status of a resource that runs pods.
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: opampbridges.opentelemetry.io
  labels:
    app.kubernetes.io/name: binnacle
spec:
  group: opentelemetry.io
  names:
    kind: OpAMPBridge
    listKind: OpAMPBridgeList
    plural: opampbridges
    singular: opampbridge
  scope: Namespaced
  versions:
  - name: v1alpha1
    served: true
    storage: true
    additionalPrinterColumns:
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    - name: Version
      type: string
      jsonPath: .status.version
    - name: Endpoint
      type: string
      jsonPath: .spec.endpoint
    - name: Pods
      type: string
      jsonPath: .status.availability.reason
    - name: Reconciled
      type: string
      jsonPath: .status.conditions[0].status
    subresources:
      status: {}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            type: object
            properties:
              image:
                type: string
                description: The default is the operator's.
              imagePullPolicy:
                type: string
              env:
                type: array
                items:
                  type: object
                  properties:
                    name:
                      type: string
                    value:
                      type: string
                    valueFrom:
                      type: object
                      properties:
                        configMapKeyRef:
                          type: object
                          properties:
                            key:
                              type: string
                            name:
                              type: string
                            optional:
                              type: boolean
                          required:
                          - key
                        fieldRef:
                          type: object
                          properties:
                            apiVersion:
                              type: string
                            fieldPath:
                              type: string
                          required:
                          - fieldPath
                        fileKeyRef:
                          type: object
                          properties:
                            key:
                              type: string
                            optional:
                              type: boolean
                            path:
                              type: string
                            volumeName:
                              type: string
                          required:
                          - key
                          - path
                          - volumeName
                        resourceFieldRef:
                          type: object
                          properties:
                            containerName:
                              type: string
                            divisor:
                              x-kubernetes-int-or-string: true
                              anyOf:
                              - type: integer
                              - type: string
                              pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"
                            resource:
                              type: string
                          required:
                          - resource
                        secretKeyRef:
                          type: object
                          properties:
                            key:
                              type: string
                            name:
                              type: string
                            optional:
                              type: boolean
                          required:
                          - key
                  required:
                  - name
              envFrom:
                type: array
                items:
                  type: object
                  properties:
                    configMapRef:
                      type: object
                      properties:
                        name:
                          type: string
                        optional:
                          type: boolean
                    prefix:
                      type: string
                    secretRef:
                      type: object
                      properties:
                        name:
                          type: string
                        optional:
                          type: boolean
              ports:
                type: array
                items:
                  type: object
                  properties:
                    name:
                      type: string
                    port:
                      type: integer
                      format: int32
                    protocol:
                      type: string
                      default: TCP
                    appProtocol:
                      type: string
                    targetPort:
                      x-kubernetes-int-or-string: true
                    nodePort:
                      type: integer
                      format: int32
                  required:
                  - port
                description: Ports besides the inferred ones, which they replace when the number is the same.
              replicas:
                type: integer
                format: int32
                maximum: 1
              resources:
                type: object
                properties:
                  claims:
                    type: array
                    items:
                      type: object
                      properties:
                        name:
                          type: string
                        request:
                          type: string
                      required:
                      - name
                  limits:
                    type: object
                    additionalProperties:
                      x-kubernetes-int-or-string: true
                      anyOf:
                      - type: integer
                      - type: string
                      pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"
                  requests:
                    type: object
                    additionalProperties:
                      x-kubernetes-int-or-string: true
                      anyOf:
                      - type: integer
                      - type: string
                      pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"
              serviceAccount:
                type: string
                description: An existing account to use. Without one, an account is created.
              volumes:
                type: array
                items:
                  type: object
                  properties:
                    awsElasticBlockStore:
                      type: object
                      properties:
                        fsType:
                          type: string
                        partition:
                          type: integer
                          format: int32
                        readOnly:
                          type: boolean
                        volumeID:
                          type: string
                      required:
                      - volumeID
                    azureDisk:
                      type: object
                      properties:
                        cachingMode:
                          type: string
                        diskName:
                          type: string
                        diskURI:
                          type: string
                        fsType:
                          type: string
                        kind:
                          type: string
                        readOnly:
                          type: boolean
                      required:
                      - diskName
                      - diskURI
                    azureFile:
                      type: object
                      properties:
                        readOnly:
                          type: boolean
                        secretName:
                          type: string
                        shareName:
                          type: string
                      required:
                      - secretName
                      - shareName
                    cephfs:
                      type: object
                      properties:
                        monitors:
                          type: array
                          items:
                            type: string
                        path:
                          type: string
                        readOnly:
                          type: boolean
                        secretFile:
                          type: string
                        secretRef:
                          type: object
                          properties:
                            name:
                              type: string
                        user:
                          type: string
                      required:
                      - monitors
                    cinder:
                      type: object
                      properties:
                        fsType:
                          type: string
                        readOnly:
                          type: boolean
                        secretRef:
                          type: object
                          properties:
                            name:
                              type: string
                        volumeID:
                          type: string
                      required:
                      - volumeID
                    configMap:
                      type: object
                      properties:
                        defaultMode:
                          type: integer
                          format: int32
                        defaultUser:
                          type: integer
                          format: int64
                        items:
                          type: array
                          items:
                            type: object
                            properties:
                              key:
                                type: string
                              mode:
                                type: integer
                                format: int32
                              path:
                                type: string
                              user:
                                type: integer
                                format: int64
                            required:
                            - key
                            - path
                        name:
                          type: string
                        optional:
                          type: boolean
                    csi:
                      type: object
                      properties:
                        driver:
                          type: string
                        fsType:
                          type: string
                        nodePublishSecretRef:
                          type: object
                          properties:
                            name:
                              type: string
                        readOnly:
                          type: boolean
                        volumeAttributes:
                          type: object
                          additionalProperties:
                            type: string
                      required:
                      - driver
                    downwardAPI:
                      type: object
                      properties:
                        defaultMode:
                          type: integer
                          format: int32
                        defaultUser:
                          type: integer
                          format: int64
                        items:
                          type: array
                          items:
                            type: object
                            properties:
                              fieldRef:
                                type: object
                                properties:
                                  apiVersion:
                                    type: string
                                  fieldPath:
                                    type: string
                                required:
                                - fieldPath
                              mode:
                                type: integer
                                format: int32
                              path:
                                type: string
                              resourceFieldRef:
                                type: object
                                properties:
                                  containerName:
                                    type: string
                                  divisor:
                                    x-kubernetes-int-or-string: true
                                    anyOf:
                                    - type: integer
                                    - type: string
                                    pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"
                                  resource:
                                    type: string
                                required:
                                - resource
                              user:
                                type: integer
                                format: int64
                            required:
                            - path
                    emptyDir:
                      type: object
                      properties:
                        medium:
                          type: string
                        mode:
                          type: integer
                          format: int32
                        sizeLimit:
                          x-kubernetes-int-or-string: true
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"
                    ephemeral:
                      type: object
                      properties:
                        volumeClaimTemplate:
                          type: object
                          properties:
                            metadata:
                              type: object
                              properties:
                                annotations:
                                  type: object
                                  additionalProperties:
                                    type: string
                                finalizers:
                                  type: array
                                  items:
                                    type: string
                                labels:
                                  type: object
                                  additionalProperties:
                                    type: string
                                name:
                                  type: string
                                namespace:
                                  type: string
                            spec:
                              type: object
                              properties:
                                accessModes:
                                  type: array
                                  items:
                                    type: string
                                dataSource:
                                  type: object
                                  properties:
                                    apiGroup:
                                      type: string
                                    kind:
                                      type: string
                                    name:
                                      type: string
                                  required:
                                  - kind
                                  - name
                                dataSourceRef:
                                  type: object
                                  properties:
                                    apiGroup:
                                      type: string
                                    kind:
                                      type: string
                                    name:
                                      type: string
                                    namespace:
                                      type: string
                                  required:
                                  - kind
                                  - name
                                resources:
                                  type: object
                                  properties:
                                    limits:
                                      type: object
                                      additionalProperties:
                                        x-kubernetes-int-or-string: true
                                        anyOf:
                                        - type: integer
                                        - type: string
                                        pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"
                                    requests:
                                      type: object
                                      additionalProperties:
                                        x-kubernetes-int-or-string: true
                                        anyOf:
                                        - type: integer
                                        - type: string
                                        pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"
                                selector:
                                  type: object
                                  properties:
                                    matchExpressions:
                                      type: array
                                      items:
                                        type: object
                                        properties:
                                          key:
                                            type: string
                                          operator:
                                            type: string
                                          values:
                                            type: array
                                            items:
                                              type: string
                                        required:
                                        - key
                                        - operator
                                    matchLabels:
                                      type: object
                                      additionalProperties:
                                        type: string
                                storageClassName:
                                  type: string
                                volumeAttributesClassName:
                                  type: string
                                volumeMode:
                                  type: string
                                volumeName:
                                  type: string
                          required:
                          - spec
                    fc:
                      type: object
                      properties:
                        fsType:
                          type: string
                        lun:
                          type: integer
                          format: int32
                        readOnly:
                          type: boolean
                        targetWWNs:
                          type: array
                          items:
                            type: string
                        wwids:
                          type: array
                          items:
                            type: string
                    flexVolume:
                      type: object
                      properties:
                        driver:
                          type: string
                        fsType:
                          type: string
                        options:
                          type: object
                          additionalProperties:
                            type: string
                        readOnly:
                          type: boolean
                        secretRef:
                          type: object
                          properties:
                            name:
                              type: string
                      required:
                      - driver
                    flocker:
                      type: object
                      properties:
                        datasetName:
                          type: string
                        datasetUUID:
                          type: string
                    gcePersistentDisk:
                      type: object
                      properties:
                        fsType:
                          type: string
                        partition:
                          type: integer
                          format: int32
                        pdName:
                          type: string
                        readOnly:
                          type: boolean
                      required:
                      - pdName
                    gitRepo:
                      type: object
                      properties:
                        directory:
                          type: string
                        repository:
                          type: string
                        revision:
                          type: string
                      required:
                      - repository
                    glusterfs:
                      type: object
                      properties:
                        endpoints:
                          type: string
                        path:
                          type: string
                        readOnly:
                          type: boolean
                      required:
                      - endpoints
                      - path
                    hostPath:
                      type: object
                      properties:
                        path:
                          type: string
                        type:
                          type: string
                      required:
                      - path
                    image:
                      type: object
                      properties:
                        pullPolicy:
                          type: string
                        reference:
                          type: string
                    iscsi:
                      type: object
                      properties:
                        chapAuthDiscovery:
                          type: boolean
                        chapAuthSession:
                          type: boolean
                        fsType:
                          type: string
                        initiatorName:
                          type: string
                        iqn:
                          type: string
                        iscsiInterface:
                          type: string
                        lun:
                          type: integer
                          format: int32
                        portals:
                          type: array
                          items:
                            type: string
                        readOnly:
                          type: boolean
                        secretRef:
                          type: object
                          properties:
                            name:
                              type: string
                        targetPortal:
                          type: string
                      required:
                      - iqn
                      - lun
                      - targetPortal
                    name:
                      type: string
                    nfs:
                      type: object
                      properties:
                        path:
                          type: string
                        readOnly:
                          type: boolean
                        server:
                          type: string
                      required:
                      - path
                      - server
                    persistentVolumeClaim:
                      type: object
                      properties:
                        claimName:
                          type: string
                        readOnly:
                          type: boolean
                      required:
                      - claimName
                    photonPersistentDisk:
                      type: object
                      properties:
                        fsType:
                          type: string
                        pdID:
                          type: string
                      required:
                      - pdID
                    portworxVolume:
                      type: object
                      properties:
                        fsType:
                          type: string
                        readOnly:
                          type: boolean
                        volumeID:
                          type: string
                      required:
                      - volumeID
                    projected:
                      type: object
                      properties:
                        defaultMode:
                          type: integer
                          format: int32
                        defaultUser:
                          type: integer
                          format: int64
                        sources:
                          type: array
                          items:
                            type: object
                            properties:
                              clusterTrustBundle:
                                type: object
                                properties:
                                  labelSelector:
                                    type: object
                                    properties:
                                      matchExpressions:
                                        type: array
                                        items:
                                          type: object
                                          properties:
                                            key:
                                              type: string
                                            operator:
                                              type: string
                                            values:
                                              type: array
                                              items:
                                                type: string
                                          required:
                                          - key
                                          - operator
                                      matchLabels:
                                        type: object
                                        additionalProperties:
                                          type: string
                                  name:
                                    type: string
                                  optional:
                                    type: boolean
                                  path:
                                    type: string
                                  signerName:
                                    type: string
                                  user:
                                    type: integer
                                    format: int64
                                required:
                                - path
                              configMap:
                                type: object
                                properties:
                                  items:
                                    type: array
                                    items:
                                      type: object
                                      properties:
                                        key:
                                          type: string
                                        mode:
                                          type: integer
                                          format: int32
                                        path:
                                          type: string
                                        user:
                                          type: integer
                                          format: int64
                                      required:
                                      - key
                                      - path
                                  name:
                                    type: string
                                  optional:
                                    type: boolean
                              downwardAPI:
                                type: object
                                properties:
                                  items:
                                    type: array
                                    items:
                                      type: object
                                      properties:
                                        fieldRef:
                                          type: object
                                          properties:
                                            apiVersion:
                                              type: string
                                            fieldPath:
                                              type: string
                                          required:
                                          - fieldPath
                                        mode:
                                          type: integer
                                          format: int32
                                        path:
                                          type: string
                                        resourceFieldRef:
                                          type: object
                                          properties:
                                            containerName:
                                              type: string
                                            divisor:
                                              x-kubernetes-int-or-string: true
                                              anyOf:
                                              - type: integer
                                              - type: string
                                              pattern: "^(\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\\+|-)?(([0-9]+(\\.[0-9]*)?)|(\\.[0-9]+))))?$"
                                            resource:
                                              type: string
                                          required:
                                          - resource
                                        user:
                                          type: integer
                                          format: int64
                                      required:
                                      - path
                              podCertificate:
                                type: object
                                properties:
                                  certificateChainPath:
                                    type: string
                                  credentialBundlePath:
                                    type: string
                                  keyPath:
                                    type: string
                                  keyType:
                                    type: string
                                  maxExpirationSeconds:
                                    type: integer
                                    format: int32
                                  signerName:
                                    type: string
                                  user:
                                    type: integer
                                    format: int64
                                  userAnnotations:
                                    type: object
                                    additionalProperties:
                                      type: string
                                required:
                                - keyType
                                - signerName
                              secret:
                                type: object
                                properties:
                                  items:
                                    type: array
                                    items:
                                      type: object
                                      properties:
                                        key:
                                          type: string
                                        mode:
                                          type: integer
                                          format: int32
                                        path:
                                          type: string
                                        user:
                                          type: integer
                                          format: int64
                                      required:
                                      - key
                                      - path
                                  name:
                                    type: string
                                  optional:
                                    type: boolean
                              serviceAccountToken:
                                type: object
                                properties:
                                  audience:
                                    type: string
                                  expirationSeconds:
                                    type: integer
                                    format: int64
                                  path:
                                    type: string
                                  user:
                                    type: integer
                                    format: int64
                                required:
                                - path
                    quobyte:
                      type: object
                      properties:
                        group:
                          type: string
                        readOnly:
                          type: boolean
                        registry:
                          type: string
                        tenant:
                          type: string
                        user:
                          type: string
                        volume:
                          type: string
                      required:
                      - registry
                      - volume
                    rbd:
                      type: object
                      properties:
                        fsType:
                          type: string
                        image:
                          type: string
                        keyring:
                          type: string
                        monitors:
                          type: array
                          items:
                            type: string
                        pool:
                          type: string
                        readOnly:
                          type: boolean
                        secretRef:
                          type: object
                          properties:
                            name:
                              type: string
                        user:
                          type: string
                      required:
                      - image
                      - monitors
                    scaleIO:
                      type: object
                      properties:
                        fsType:
                          type: string
                        gateway:
                          type: string
                        protectionDomain:
                          type: string
                        readOnly:
                          type: boolean
                        secretRef:
                          type: object
                          properties:
                            name:
                              type: string
                        sslEnabled:
                          type: boolean
                        storageMode:
                          type: string
                        storagePool:
                          type: string
                        system:
                          type: string
                        volumeName:
                          type: string
                      required:
                      - gateway
                      - secretRef
                      - system
                    secret:
                      type: object
                      properties:
                        defaultMode:
                          type: integer
                          format: int32
                        defaultUser:
                          type: integer
                          format: int64
                        items:
                          type: array
                          items:
                            type: object
                            properties:
                              key:
                                type: string
                              mode:
                                type: integer
                                format: int32
                              path:
                                type: string
                              user:
                                type: integer
                                format: int64
                            required:
                            - key
                            - path
                        optional:
                          type: boolean
                        secretName:
                          type: string
                    storageos:
                      type: object
                      properties:
                        fsType:
                          type: string
                        readOnly:
                          type: boolean
                        secretRef:
                          type: object
                          properties:
                            name:
                              type: string
                        volumeName:
                          type: string
                        volumeNamespace:
                          type: string
                    vsphereVolume:
                      type: object
                      properties:
                        fsType:
                          type: string
                        storagePolicyID:
                          type: string
                        storagePolicyName:
                          type: string
                        volumePath:
                          type: string
                      required:
                      - volumePath
                  required:
                  - name
              volumeMounts:
                type: array
                items:
                  type: object
                  properties:
                    bindMountOptions:
                      type: array
                      items:
                        type: string
                    mountPath:
                      type: string
                    mountPropagation:
                      type: string
                    name:
                      type: string
                    readOnly:
                      type: boolean
                    recursiveReadOnly:
                      type: string
                    subPath:
                      type: string
                    subPathExpr:
                      type: string
                  required:
                  - mountPath
                  - name
              securityContext:
                type: object
                properties:
                  allowPrivilegeEscalation:
                    type: boolean
                  appArmorProfile:
                    type: object
                    properties:
                      localhostProfile:
                        type: string
                      type:
                        type: string
                    required:
                    - type
                  capabilities:
                    type: object
                    properties:
                      add:
                        type: array
                        items:
                          type: string
                      drop:
                        type: array
                        items:
                          type: string
                  privileged:
                    type: boolean
                  procMount:
                    type: string
                  readOnlyRootFilesystem:
                    type: boolean
                  runAsGroup:
                    type: integer
                    format: int64
                  runAsNonRoot:
                    type: boolean
                  runAsUser:
                    type: integer
                    format: int64
                  seLinuxOptions:
                    type: object
                    properties:
                      level:
                        type: string
                      role:
                        type: string
                      type:
                        type: string
                      user:
                        type: string
                  seccompProfile:
                    type: object
                    properties:
                      localhostProfile:
                        type: string
                      type:
                        type: string
                    required:
                    - type
                  windowsOptions:
                    type: object
                    properties:
                      gmsaCredentialSpec:
                        type: string
                      gmsaCredentialSpecName:
                        type: string
                      hostProcess:
                        type: boolean
                      runAsUserName:
                        type: string
              podSecurityContext:
                type: object
                properties:
                  appArmorProfile:
                    type: object
                    properties:
                      localhostProfile:
                        type: string
                      type:
                        type: string
                    required:
                    - type
                  fsGroup:
                    type: integer
                    format: int64
                  fsGroupChangePolicy:
                    type: string
                  runAsGroup:
                    type: integer
                    format: int64
                  runAsNonRoot:
                    type: boolean
                  runAsUser:
                    type: integer
                    format: int64
                  seLinuxChangePolicy:
                    type: string
                  seLinuxOptions:
                    type: object
                    properties:
                      level:
                        type: string
                      role:
                        type: string
                      type:
                        type: string
                      user:
                        type: string
                  seccompProfile:
                    type: object
                    properties:
                      localhostProfile:
                        type: string
                      type:
                        type: string
                    required:
                    - type
                  supplementalGroups:
                    type: array
                    items:
                      type: integer
                      format: int64
                  supplementalGroupsPolicy:
                    type: string
                  sysctls:
                    type: array
                    items:
                      type: object
                      properties:
                        name:
                          type: string
                        value:
                          type: string
                      required:
                      - name
                      - value
                  windowsOptions:
                    type: object
                    properties:
                      gmsaCredentialSpec:
                        type: string
                      gmsaCredentialSpecName:
                        type: string
                      hostProcess:
                        type: boolean
                      runAsUserName:
                        type: string
              podAnnotations:
                type: object
                additionalProperties:
                  type: string
              nodeSelector:
                type: object
                additionalProperties:
                  type: string
              affinity:
                type: object
                properties:
                  nodeAffinity:
                    type: object
                    properties:
                      preferredDuringSchedulingIgnoredDuringExecution:
                        type: array
                        items:
                          type: object
                          properties:
                            preference:
                              type: object
                              properties:
                                matchExpressions:
                                  type: array
                                  items:
                                    type: object
                                    properties:
                                      key:
                                        type: string
                                      operator:
                                        type: string
                                      values:
                                        type: array
                                        items:
                                          type: string
                                    required:
                                    - key
                                    - operator
                                matchFields:
                                  type: array
                                  items:
                                    type: object
                                    properties:
                                      key:
                                        type: string
                                      operator:
                                        type: string
                                      values:
                                        type: array
                                        items:
                                          type: string
                                    required:
                                    - key
                                    - operator
                            weight:
                              type: integer
                              format: int32
                          required:
                          - preference
                          - weight
                      requiredDuringSchedulingIgnoredDuringExecution:
                        type: object
                        properties:
                          nodeSelectorTerms:
                            type: array
                            items:
                              type: object
                              properties:
                                matchExpressions:
                                  type: array
                                  items:
                                    type: object
                                    properties:
                                      key:
                                        type: string
                                      operator:
                                        type: string
                                      values:
                                        type: array
                                        items:
                                          type: string
                                    required:
                                    - key
                                    - operator
                                matchFields:
                                  type: array
                                  items:
                                    type: object
                                    properties:
                                      key:
                                        type: string
                                      operator:
                                        type: string
                                      values:
                                        type: array
                                        items:
                                          type: string
                                    required:
                                    - key
                                    - operator
                        required:
                        - nodeSelectorTerms
                  podAffinity:
                    type: object
                    properties:
                      preferredDuringSchedulingIgnoredDuringExecution:
                        type: array
                        items:
                          type: object
                          properties:
                            podAffinityTerm:
                              type: object
                              properties:
                                labelSelector:
                                  type: object
                                  properties:
                                    matchExpressions:
                                      type: array
                                      items:
                                        type: object
                                        properties:
                                          key:
                                            type: string
                                          operator:
                                            type: string
                                          values:
                                            type: array
                                            items:
                                              type: string
                                        required:
                                        - key
                                        - operator
                                    matchLabels:
                                      type: object
                                      additionalProperties:
                                        type: string
                                matchLabelKeys:
                                  type: array
                                  items:
                                    type: string
                                mismatchLabelKeys:
                                  type: array
                                  items:
                                    type: string
                                namespaceSelector:
                                  type: object
                                  properties:
                                    matchExpressions:
                                      type: array
                                      items:
                                        type: object
                                        properties:
                                          key:
                                            type: string
                                          operator:
                                            type: string
                                          values:
                                            type: array
                                            items:
                                              type: string
                                        required:
                                        - key
                                        - operator
                                    matchLabels:
                                      type: object
                                      additionalProperties:
                                        type: string
                                namespaces:
                                  type: array
                                  items:
                                    type: string
                                topologyKey:
                                  type: string
                              required:
                              - topologyKey
                            weight:
                              type: integer
                              format: int32
                          required:
                          - podAffinityTerm
                          - weight
                      requiredDuringSchedulingIgnoredDuringExecution:
                        type: array
                        items:
                          type: object
                          properties:
                            labelSelector:
                              type: object
                              properties:
                                matchExpressions:
                                  type: array
                                  items:
                                    type: object
                                    properties:
                                      key:
                                        type: string
                                      operator:
                                        type: string
                                      values:
                                        type: array
                                        items:
                                          type: string
                                    required:
                                    - key
                                    - operator
                                matchLabels:
                                  type: object
                                  additionalProperties:
                                    type: string
                            matchLabelKeys:
                              type: array
                              items:
                                type: string
                            mismatchLabelKeys:
                              type: array
                              items:
                                type: string
                            namespaceSelector:
                              type: object
                              properties:
                                matchExpressions:
                                  type: array
                                  items:
                                    type: object
                                    properties:
                                      key:
                                        type: string
                                      operator:
                                        type: string
                                      values:
                                        type: array
                                        items:
                                          type: string
                                    required:
                                    - key
                                    - operator
                                matchLabels:
                                  type: object
                                  additionalProperties:
                                    type: string
                            namespaces:
                              type: array
                              items:
                                type: string
                            topologyKey:
                              type: string
                          required:
                          - topologyKey
                  podAntiAffinity:
                    type: object
                    properties:
                      preferredDuringSchedulingIgnoredDuringExecution:
                        type: array
                        items:
                          type: object
                          properties:
                            podAffinityTerm:
                              type: object
                              properties:
                                labelSelector:
                                  type: object
                                  properties:
                                    matchExpressions:
                                      type: array
                                      items:
                                        type: object
                                        properties:
                                          key:
                                            type: string
                                          operator:
                                            type: string
                                          values:
                                            type: array
                                            items:
                                              type: string
                                        required:
                                        - key
                                        - operator
                                    matchLabels:
                                      type: object
                                      additionalProperties:
                                        type: string
                                matchLabelKeys:
                                  type: array
                                  items:
                                    type: string
                                mismatchLabelKeys:
                                  type: array
                                  items:
                                    type: string
                                namespaceSelector:
                                  type: object
                                  properties:
                                    matchExpressions:
                                      type: array
                                      items:
                                        type: object
                                        properties:
                                          key:
                                            type: string
                                          operator:
                                            type: string
                                          values:
                                            type: array
                                            items:
                                              type: string
                                        required:
                                        - key
                                        - operator
                                    matchLabels:
                                      type: object
                                      additionalProperties:
                                        type: string
                                namespaces:
                                  type: array
                                  items:
                                    type: string
                                topologyKey:
                                  type: string
                              required:
                              - topologyKey
                            weight:
                              type: integer
                              format: int32
                          required:
                          - podAffinityTerm
                          - weight
                      requiredDuringSchedulingIgnoredDuringExecution:
                        type: array
                        items:
                          type: object
                          properties:
                            labelSelector:
                              type: object
                              properties:
                                matchExpressions:
                                  type: array
                                  items:
                                    type: object
                                    properties:
                                      key:
                                        type: string
                                      operator:
                                        type: string
                                      values:
                                        type: array
                                        items:
                                          type: string
                                    required:
                                    - key
                                    - operator
                                matchLabels:
                                  type: object
                                  additionalProperties:
                                    type: string
                            matchLabelKeys:
                              type: array
                              items:
                                type: string
                            mismatchLabelKeys:
                              type: array
                              items:
                                type: string
                            namespaceSelector:
                              type: object
                              properties:
                                matchExpressions:
                                  type: array
                                  items:
                                    type: object
                                    properties:
                                      key:
                                        type: string
                                      operator:
                                        type: string
                                      values:
                                        type: array
                                        items:
                                          type: string
                                    required:
                                    - key
                                    - operator
                                matchLabels:
                                  type: object
                                  additionalProperties:
                                    type: string
                            namespaces:
                              type: array
                              items:
                                type: string
                            topologyKey:
                              type: string
                          required:
                          - topologyKey
              tolerations:
                type: array
                items:
                  type: object
                  properties:
                    effect:
                      type: string
                    key:
                      type: string
                    operator:
                      type: string
                    tolerationSeconds:
                      type: integer
                      format: int64
                    value:
                      type: string
              topologySpreadConstraints:
                type: array
                items:
                  type: object
                  properties:
                    labelSelector:
                      type: object
                      properties:
                        matchExpressions:
                          type: array
                          items:
                            type: object
                            properties:
                              key:
                                type: string
                              operator:
                                type: string
                              values:
                                type: array
                                items:
                                  type: string
                            required:
                            - key
                            - operator
                        matchLabels:
                          type: object
                          additionalProperties:
                            type: string
                    matchLabelKeys:
                      type: array
                      items:
                        type: string
                    maxSkew:
                      type: integer
                      format: int32
                    minDomains:
                      type: integer
                      format: int32
                    nodeAffinityPolicy:
                      type: string
                    nodeTaintsPolicy:
                      type: string
                    topologyKey:
                      type: string
                    whenUnsatisfiable:
                      type: string
                  required:
                  - maxSkew
                  - topologyKey
                  - whenUnsatisfiable
              priorityClassName:
                type: string
              hostNetwork:
                type: boolean
              podDnsConfig:
                type: object
                properties:
                  nameservers:
                    type: array
                    items:
                      type: string
                  options:
                    type: array
                    items:
                      type: object
                      properties:
                        name:
                          type: string
                        value:
                          type: string
                  searches:
                    type: array
                    items:
                      type: string
              ipFamilies:
                type: array
                items:
                  type: string
              ipFamilyPolicy:
                type: string
              endpoint:
                type: string
                description: The OpAMP server.
              capabilities:
                type: object
                additionalProperties:
                  type: boolean
              headers:
                type: object
                additionalProperties:
                  type: string
              tls:
                type: object
                properties:
                  insecure:
                    type: boolean
                  insecure_skip_verify:
                    type: boolean
              proxy:
                type: object
                properties:
                  url:
                    type: string
                  headers:
                    type: object
                    additionalProperties:
                      type: string
              componentsAllowed:
                type: object
                additionalProperties:
                  type: array
                  items:
                    type: string
                description: By kind of component, the ones that a remote config may use.
              description:
                type: object
                properties:
                  non_identifying_attributes:
                    type: object
                    additionalProperties:
                      type: string
                required:
                - non_identifying_attributes
              upgradeStrategy:
                type: string
                enum:
                - automatic
                - none
            description: A bridge that lets an OpAMP server see and configure the collectors of this cluster.
            required:
            - capabilities
            - endpoint
          status:
            type: object
            properties:
              version:
                type: string
              image:
                type: string
              observedGeneration:
                type: integer
                format: int64
              scale:
                type: object
                properties:
                  selector:
                    type: string
                  replicas:
                    type: integer
                    format: int32
                  statusReplicas:
                    type: string
                    description: Ready pods, a slash, and all pods.
              availability:
                type: object
                properties:
                  available:
                    type: boolean
                  reason:
                    type: string
                  message:
                    type: string
                required:
                - available
                - reason
                - message
                description: Whether all the pods that are wanted are ready, and what is in the way.
              warnings:
                type: array
                items:
                  type: string
                description: What was asked for and has no effect.
              conditions:
                type: array
                items:
                  type: object
                  properties:
                    lastTransitionTime:
                      type: string
                      format: date-time
                    message:
                      type: string
                    observedGeneration:
                      type: integer
                      format: int64
                    reason:
                      type: string
                    status:
                      type: string
                    type:
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys:
                - type
            description: The status of a resource that runs pods.
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: instrumentationpolicies.binnacle.dev
  labels:
    app.kubernetes.io/name: binnacle
spec:
  group: binnacle.dev
  names:
    kind: InstrumentationPolicy
    plural: instrumentationpolicies
    singular: instrumentationpolicy
    shortNames:
    - instpolicy
  scope: Cluster
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Preview
      type: boolean
      jsonPath: .spec.preview
    - name: Matched
      type: integer
      jsonPath: .status.matched
    - name: Injected
      type: integer
      jsonPath: .status.injected
    - name: Refused
      type: integer
      jsonPath: .status.refused
    - name: Message
      type: string
      jsonPath: .status.message
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    schema:
      openAPIV3Schema:
        type: object
        required:
        - spec
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            type: object
            properties:
              selector:
                type: object
                properties:
                  namespaces:
                    type: array
                    items:
                      type: string
                    description: Names of namespaces. A system namespace is selected only by being named here.
                    minItems: 1
                  namespaceSelector:
                    type: object
                    properties:
                      matchLabels:
                        type: object
                        additionalProperties:
                          type: string
                      matchExpressions:
                        type: array
                        items:
                          type: object
                          properties:
                            key:
                              type: string
                            operator:
                              type: string
                              enum:
                              - In
                              - NotIn
                              - Exists
                              - DoesNotExist
                            values:
                              type: array
                              items:
                                type: string
                          required:
                          - key
                          - operator
                    description: Labels of the pod's namespace.
                  podSelector:
                    type: object
                    properties:
                      matchLabels:
                        type: object
                        additionalProperties:
                          type: string
                      matchExpressions:
                        type: array
                        items:
                          type: object
                          properties:
                            key:
                              type: string
                            operator:
                              type: string
                              enum:
                              - In
                              - NotIn
                              - Exists
                              - DoesNotExist
                            values:
                              type: array
                              items:
                                type: string
                          required:
                          - key
                          - operator
                    description: Labels of the pod.
                  workloads:
                    type: array
                    items:
                      type: object
                      properties:
                        kind:
                          type: string
                          description: Such as Deployment or CronJob. The default is any.
                        name:
                          type: string
                          description: A name, or a prefix followed by `*`. The default is any.
                          pattern: ^[a-z0-9.-]*[*]?$
                    description: One of these must be an owner of the pod.
                    minItems: 1
                description: The pods to act on. An empty one selects all outside the system namespaces.
              exclude:
                type: array
                items:
                  type: object
                  properties:
                    namespaces:
                      type: array
                      items:
                        type: string
                      description: Names of namespaces. A system namespace is selected only by being named here.
                      minItems: 1
                    namespaceSelector:
                      type: object
                      properties:
                        matchLabels:
                          type: object
                          additionalProperties:
                            type: string
                        matchExpressions:
                          type: array
                          items:
                            type: object
                            properties:
                              key:
                                type: string
                              operator:
                                type: string
                                enum:
                                - In
                                - NotIn
                                - Exists
                                - DoesNotExist
                              values:
                                type: array
                                items:
                                  type: string
                            required:
                            - key
                            - operator
                      description: Labels of the pod's namespace.
                    podSelector:
                      type: object
                      properties:
                        matchLabels:
                          type: object
                          additionalProperties:
                            type: string
                        matchExpressions:
                          type: array
                          items:
                            type: object
                            properties:
                              key:
                                type: string
                              operator:
                                type: string
                                enum:
                                - In
                                - NotIn
                                - Exists
                                - DoesNotExist
                              values:
                                type: array
                                items:
                                  type: string
                            required:
                            - key
                            - operator
                      description: Labels of the pod.
                    workloads:
                      type: array
                      items:
                        type: object
                        properties:
                          kind:
                            type: string
                            description: Such as Deployment or CronJob. The default is any.
                          name:
                            type: string
                            description: A name, or a prefix followed by `*`. The default is any.
                            pattern: ^[a-z0-9.-]*[*]?$
                      description: One of these must be an owner of the pod.
                      minItems: 1
                  description: Every field that is set must match. A list may not be empty, which would select everything.
                description: A pod that any of these selects is left out.
              languages:
                type: array
                items:
                  type: string
                  enum:
                  - java
                  - nodejs
                  - python
                  - dotnet
                  - go
                  - apache-httpd
                  - nginx
                  - sdk
                  - auto
                x-kubernetes-validations:
                - rule: size(self) == 1 || !('auto' in self)
                  message: auto picks each container's language, so it must be the only entry
                description: The agents to inject, or only `auto` for the one that fits each container, which needs the inventory.
              containers:
                type: array
                items:
                  type: string
                description: The containers that get them. The default is the pod's default container, or with `auto` all of them.
              instrumentation:
                type: string
                description: As `name` or `namespace/name`. The default is the only one in the pod's namespace.
                pattern: ^(([a-z0-9-]+/)?[a-z0-9.-]+)?$
              sidecar:
                type: string
                description: A sidecar collector, as `name` or `namespace/name`.
                pattern: ^(([a-z0-9-]+/)?[a-z0-9.-]+)?$
              priority:
                type: integer
                format: int32
                description: Of overlapping policies the highest wins, and then the first by name.
              preview:
                type: boolean
                description: Only report what the policy would do.
              repair:
                type: boolean
                description: Let the operator restart this policy's missed, stale and unwanted workloads.
              repairSoak:
                type: string
                description: How long each wave of repairs must stay up before the next starts, such as 90s. The default is 1m.
                pattern: ^([0-9]+(ms|s|m|h))+$
              repairWindow:
                type: object
                properties:
                  days:
                    type: array
                    items:
                      type: string
                      enum:
                      - Mon
                      - Tue
                      - Wed
                      - Thu
                      - Fri
                      - Sat
                      - Sun
                    description: The days on which it opens. The default is every day.
                    minItems: 1
                  from:
                    type: string
                    description: When it opens, such as "22:00".
                    pattern: ^(([01][0-9]|2[0-3]):[0-5][0-9]|24:00)$
                  to:
                    type: string
                    description: When it closes, such as "06:00". If that is not after `from`, it is on the next day.
                    pattern: ^(([01][0-9]|2[0-3]):[0-5][0-9]|24:00)$
                  utcOffset:
                    type: string
                    description: The offset from UTC of these days and times, such as "+01:00". The default is "+00:00".
                    pattern: ^[+-](0[0-9]|1[0-4]):[0-5][0-9]$
                required:
                - from
                - to
                description: When a wave of repairs may start. The default is at any time.
            required:
            - selector
          status:
            type: object
            properties:
              observedGeneration:
                type: integer
                format: int64
              matched:
                type: integer
                format: uint32
                minimum: 0
                description: Workloads for which the policy decides, or in preview would.
              injected:
                type: integer
                format: uint32
                minimum: 0
                description: Those of them whose pods all have what it asks for. Always 0 in preview.
              refused:
                type: integer
                format: uint32
                minimum: 0
                description: Those for which something is refused, or in preview would be.
              message:
                type: string
                description: What must be enabled for the policy to work, or what the operator's repair waits for, if anything.
              restarted:
                type: string
                description: The workload that a restart did not cure, and a digest of what the restart was for.
              skipped:
                type: array
                items:
                  type: string
                description: The first few workloads that need a restart and that the operator's repair leaves alone, each with the reason.
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: instrumentationholds.binnacle.dev
  labels:
    app.kubernetes.io/name: binnacle
spec:
  group: binnacle.dev
  names:
    kind: InstrumentationHold
    plural: instrumentationholds
    singular: instrumentationhold
    shortNames:
    - insthold
  scope: Cluster
  versions:
  - name: v1alpha1
    served: true
    storage: true
    additionalPrinterColumns:
    - name: Namespace
      type: string
      jsonPath: .spec.workload.namespace
    - name: Workload
      type: string
      jsonPath: .spec.workload.name
    - name: Injection
      type: string
      jsonPath: .spec.injection
    - name: Cause
      type: string
      jsonPath: .spec.cause
    - name: Blame
      type: string
      jsonPath: .spec.blame
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    schema:
      openAPIV3Schema:
        type: object
        required:
        - spec
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            type: object
            properties:
              injection:
                type: string
                description: A language, or `sidecar`.
              digest:
                type: string
                description: The digest of the config and image that failed, as the pods' status annotation has it.
              resource:
                type: string
                description: The Instrumentation or collector, as `namespace/name`.
              image:
                type: string
                description: "The image that failed: the agent's, the collector's or the preload library's."
              preloadImage:
                type: string
                description: Set if the preload library's image failed. The hold then ends when the operator is given another.
              workload:
                type: object
                properties:
                  namespace:
                    type: string
                  kind:
                    type: string
                  name:
                    type: string
                  application:
                    type: string
                    description: The digest of the application's images, as the pods' status annotation has it. Other images end the hold.
                required:
                - namespace
                - kind
                - name
                - application
                description: The workload from which it is withheld. If there is none, it is withheld from all but those in `exempt`.
              exempt:
                type: array
                items:
                  type: string
                description: The workloads that ran the injection well before it was withheld from all, each as `Kind namespace/name`.
              cause:
                type: string
                enum:
                - ImagePull
                - AddedContainerFailed
                - Crash
                - OutOfMemory
                - NeverReady
                description: The kind of failure.
              message:
                type: string
                description: What was seen, for a person to read.
              blame:
                type: string
                enum:
                - Suspected
                - Confirmed
                - Cleared
                description: "`Suspected` until a pod has run without the injection. Then `Confirmed`, or `Cleared` if that pod failed too."
            required:
            - injection
            - digest
            - cause
            - blame
            description: One injection that is withheld. binnacle writes it, and `binnacle retry` deletes it.
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: instrumentationreviews.binnacle.dev
  labels:
    app.kubernetes.io/name: binnacle
spec:
  group: binnacle.dev
  names:
    kind: InstrumentationReview
    plural: instrumentationreviews
    singular: instrumentationreview
  scope: Namespaced
  versions:
  - name: v1alpha1
    served: true
    storage: true
    additionalPrinterColumns:
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    schema:
      openAPIV3Schema:
        type: object
        required:
        - spec
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            type: object
            description: What a `binnacle` command asks the operator. It is sent as a dry run, and never stored.
            x-kubernetes-preserve-unknown-fields: true
          status:
            type: object
            description: The operator's answer.
            x-kubernetes-preserve-unknown-fields: true
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: nodepolicies.binnacle.dev
  labels:
    app.kubernetes.io/name: binnacle
spec:
  group: binnacle.dev
  names:
    kind: NodePolicy
    plural: nodepolicies
    singular: nodepolicy
  scope: Cluster
  versions:
  - name: v1alpha1
    served: true
    storage: true
    additionalPrinterColumns:
    - name: Priority
      type: integer
      jsonPath: .spec.priority
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    schema:
      openAPIV3Schema:
        type: object
        required:
        - spec
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            type: object
            properties:
              nodeSelector:
                type: object
                properties:
                  matchLabels:
                    type: object
                    additionalProperties:
                      type: string
                  matchExpressions:
                    type: array
                    items:
                      type: object
                      properties:
                        key:
                          type: string
                        operator:
                          type: string
                          enum:
                          - In
                          - NotIn
                          - Exists
                          - DoesNotExist
                        values:
                          type: array
                          items:
                            type: string
                      required:
                      - key
                      - operator
                description: Labels of the nodes. The default is all nodes.
              priority:
                type: integer
                format: int32
                description: "A node follows one policy: the one with the highest priority, and then the first by name."
              latencyProtection:
                type: object
                properties:
                  batchPods:
                    type: object
                    properties:
                      matchLabels:
                        type: object
                        additionalProperties:
                          type: string
                      matchExpressions:
                        type: array
                        items:
                          type: object
                          properties:
                            key:
                              type: string
                            operator:
                              type: string
                              enum:
                              - In
                              - NotIn
                              - Exists
                              - DoesNotExist
                            values:
                              type: array
                              items:
                                type: string
                          required:
                          - key
                          - operator
                    description: Labels of the batch pods, in any QoS class. BestEffort pods and Koordinator's BE are batch too, and essential pods never are.
                    x-kubernetes-validations:
                    - rule: (has(self.matchLabels) && size(self.matchLabels) > 0) || (has(self.matchExpressions) && size(self.matchExpressions) > 0)
                      message: must name a label, or every pod would be batch work; leave it out to select no more pods
                  minPercent:
                    type: integer
                    format: uint32
                    minimum: 0
                    description: The share of the CPUs that batch pods keep together while the others want them all. The default is 5.
                    maximum: 20
                description: Makes batch pods yield to all other pods at once. They use all the CPU that those leave.
              cpuSuppression:
                type: object
                properties:
                  policy:
                    type: string
                    enum:
                    - idleQuota
                    - cfsQuota
                    - cpuset
                    description: idleQuota, the default, is a quota with a long period over idle pods, which costs services no latency. The others are cfsQuota and cpuset.
                  thresholdPercent:
                    type: integer
                    format: uint32
                    minimum: 0
                    description: The share of the CPUs that all work together may use, not counting pinned CPUs. The default is 65.
                    maximum: 100
                  minPercent:
                    type: integer
                    format: uint32
                    minimum: 0
                    description: The share that BestEffort pods keep whatever the others use, at most thresholdPercent. They always keep 0.02 cores, or one CPU.
                    maximum: 100
                  holdSeconds:
                    type: integer
                    format: uint32
                    minimum: 2
                    description: How long there must be room before the limit is raised. The default is 10.
                    maximum: 600
                description: Limits the CPU of BestEffort pods to what the others leave.
                x-kubernetes-validations:
                - rule: "!has(self.minPercent) || self.minPercent <= (has(self.thresholdPercent) ? self.thresholdPercent : 65)"
                  message: minPercent must not be above the threshold, or the limit would always be the floor
              cpuIdle:
                type: boolean
                description: Marks BestEffort pods with cpu.idle, so that the scheduler takes their CPUs for free ones.
              cpuBurst:
                type: object
                properties:
                  percent:
                    type: integer
                    format: uint32
                    minimum: 1
                    description: Of the limit. The default is 100, the most that the kernel takes.
                    maximum: 100
                description: Lets containers with a CPU limit spend quota that they saved earlier.
              memoryEviction:
                type: object
                properties:
                  thresholdPercent:
                    type: integer
                    format: uint32
                    minimum: 1
                    description: The node's working set, as a share of its memory without huge pages. The default is 70.
                    maximum: 100
                  lowerPercent:
                    type: integer
                    format: uint32
                    minimum: 0
                    description: Eviction goes on until use is below this. The default is 2 under the threshold.
                    maximum: 99
                  labelledOnly:
                    type: boolean
                    description: Evict only pods with the label koordinator.sh/qosClass=BE.
                description: Evicts best-effort pods while the node is short of memory.
                x-kubernetes-validations:
                - rule: "!has(self.lowerPercent) || self.lowerPercent < (has(self.thresholdPercent) ? self.thresholdPercent : 70)"
                  message: lowerPercent must be below thresholdPercent
              cpuEviction:
                type: object
                properties:
                  satisfactionPercent:
                    type: integer
                    format: uint32
                    minimum: 1
                    description: The pods starve while their limit is at most this share of what they ask for. The default is 20.
                    maximum: 60
                  usagePercent:
                    type: integer
                    format: uint32
                    minimum: 0
                    description: And while they use at least this share of the limit. The default is 90.
                    maximum: 100
                  windowSeconds:
                    type: integer
                    format: uint32
                    minimum: 1
                    description: For how long. The default is 300.
                    maximum: 86400
                  labelledOnly:
                    type: boolean
                    description: Evict only pods with the label koordinator.sh/qosClass=BE.
                description: Evicts best-effort pods that suppression has starved for long.
              memoryProtection:
                type: object
                properties:
                  guaranteed:
                    type: object
                    properties:
                      minPercent:
                        type: integer
                        format: uint32
                        minimum: 0
                        description: Of the request, for memory.min. 0 leaves it alone.
                        maximum: 100
                      lowPercent:
                        type: integer
                        format: uint32
                        minimum: 0
                        description: Of the request, for memory.low.
                        maximum: 100
                      throttlingPercent:
                        type: integer
                        format: uint32
                        minimum: 0
                        description: Of the way from the request to the limit, or to the node's memory, for memory.high.
                        maximum: 100
                  burstable:
                    type: object
                    properties:
                      minPercent:
                        type: integer
                        format: uint32
                        minimum: 0
                        description: Of the request, for memory.min. 0 leaves it alone.
                        maximum: 100
                      lowPercent:
                        type: integer
                        format: uint32
                        minimum: 0
                        description: Of the request, for memory.low.
                        maximum: 100
                      throttlingPercent:
                        type: integer
                        format: uint32
                        minimum: 0
                        description: Of the way from the request to the limit, or to the node's memory, for memory.high.
                        maximum: 100
                  bestEffort:
                    type: object
                    properties:
                      minPercent:
                        type: integer
                        format: uint32
                        minimum: 0
                        description: Of the request, for memory.min. 0 leaves it alone.
                        maximum: 100
                      lowPercent:
                        type: integer
                        format: uint32
                        minimum: 0
                        description: Of the request, for memory.low.
                        maximum: 100
                      throttlingPercent:
                        type: integer
                        format: uint32
                        minimum: 0
                        description: Of the way from the request to the limit, or to the node's memory, for memory.high.
                        maximum: 100
                description: Sets memory.min, memory.low and memory.high from pods' requests. Needs cgroup v2.
              resctrl:
                type: object
                properties:
                  guaranteed:
                    type: object
                    properties:
                      cacheStartPercent:
                        type: integer
                        format: uint32
                        minimum: 0
                        description: Where the class's cache ways start. The default is 0.
                        maximum: 99
                      cacheEndPercent:
                        type: integer
                        format: uint32
                        minimum: 1
                        description: Where they end. The default is 100.
                        maximum: 100
                      bandwidthPercent:
                        type: integer
                        format: uint32
                        minimum: 1
                        description: The default is 100.
                        maximum: 100
                    x-kubernetes-validations:
                    - rule: "!has(self.cacheStartPercent) || self.cacheStartPercent < (has(self.cacheEndPercent) ? self.cacheEndPercent : 100)"
                      message: cacheStartPercent must be below cacheEndPercent
                  burstable:
                    type: object
                    properties:
                      cacheStartPercent:
                        type: integer
                        format: uint32
                        minimum: 0
                        description: Where the class's cache ways start. The default is 0.
                        maximum: 99
                      cacheEndPercent:
                        type: integer
                        format: uint32
                        minimum: 1
                        description: Where they end. The default is 100.
                        maximum: 100
                      bandwidthPercent:
                        type: integer
                        format: uint32
                        minimum: 1
                        description: The default is 100.
                        maximum: 100
                    x-kubernetes-validations:
                    - rule: "!has(self.cacheStartPercent) || self.cacheStartPercent < (has(self.cacheEndPercent) ? self.cacheEndPercent : 100)"
                      message: cacheStartPercent must be below cacheEndPercent
                  bestEffort:
                    type: object
                    properties:
                      cacheStartPercent:
                        type: integer
                        format: uint32
                        minimum: 0
                        description: Where the class's cache ways start. The default is 0.
                        maximum: 99
                      cacheEndPercent:
                        type: integer
                        format: uint32
                        minimum: 1
                        description: Where they end. The default is 100.
                        maximum: 100
                      bandwidthPercent:
                        type: integer
                        format: uint32
                        minimum: 1
                        description: The default is 100.
                        maximum: 100
                    x-kubernetes-validations:
                    - rule: "!has(self.cacheStartPercent) || self.cacheStartPercent < (has(self.cacheEndPercent) ? self.cacheEndPercent : 100)"
                      message: cacheStartPercent must be below cacheEndPercent
                description: Shares of the last-level cache and of memory bandwidth.
              minFreeKbytesFactor:
                type: integer
                format: uint32
                minimum: 1
                description: Sets vm.min_free_kbytes to this many ten-thousandths of the node's memory.
                maximum: 1000
              watermarkScaleFactor:
                type: integer
                format: uint32
                minimum: 10
                description: Sets vm.watermark_scale_factor.
                maximum: 400
            x-kubernetes-validations:
            - rule: "!has(self.cpuEviction) || has(self.cpuSuppression)"
              message: cpuEviction needs cpuSuppression, since only that starves pods
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: nodereports.binnacle.dev
  labels:
    app.kubernetes.io/name: binnacle
spec:
  group: binnacle.dev
  names:
    kind: NodeReport
    plural: nodereports
    singular: nodereport
  scope: Namespaced
  versions:
  - name: v1alpha1
    served: true
    storage: true
    additionalPrinterColumns:
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    schema:
      openAPIV3Schema:
        type: object
        required:
        - spec
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            type: object
            properties:
              containers:
                type: array
                items:
                  type: object
                  properties:
                    pod:
                      type: string
                      maxLength: 253
                    podUid:
                      type: string
                      maxLength: 36
                    name:
                      type: string
                      maxLength: 63
                    image:
                      type: string
                      description: The image that ran when it was looked at, as the pod's spec names it.
                      maxLength: 512
                    finding:
                      type: object
                      properties:
                        runtime:
                          type: object
                          properties:
                            language:
                              type: string
                              enum:
                              - java
                              - nodejs
                              - python
                              - dotnet
                              - go
                              - ruby
                              - php
                              - perl
                              - native
                            version:
                              type: string
                              description: Numbers with dots between them, such as 21.0.4 or 3.12. Java 1.8 is 8.
                              maxLength: 32
                            libc:
                              type: string
                              enum:
                              - glibc
                              - musl
                              description: The C library that it has loaded. A static program has none.
                          required:
                          - language
                          description: The runtime of the main program, behind shells and launchers.
                        executable:
                          type: string
                          description: The path of the main program's executable in the container.
                          maxLength: 256
                        knownAs:
                          type: object
                          properties:
                            kind:
                              type: string
                              enum:
                              - database
                              - proxy
                              - launcher
                            name:
                              type: string
                              description: The product's name, such as Redis.
                              maxLength: 40
                          required:
                          - kind
                          - name
                          description: Set if the main program is a database, a proxy or the like, which is no application to instrument.
                        otherAgent:
                          type: string
                          description: The name of an agent that the program has, and that binnacle did not inject.
                          maxLength: 40
                        otherLanguages:
                          type: array
                          items:
                            type: string
                            enum:
                            - java
                            - nodejs
                            - python
                            - dotnet
                            - go
                            - ruby
                            - php
                            - perl
                            - native
                          description: The languages of the container's other lasting processes.
                          maxItems: 9
                      required:
                      - runtime
                      - executable
                      description: Missing until its main program has settled, or if that cannot be read.
                    telemetry:
                      type: object
                      properties:
                        state:
                          type: string
                          enum:
                          - sending
                          - silent
                          - not-loaded
                          - unknown
                        cause:
                          type: string
                          enum:
                          - Refused
                          - NoConnection
                          - Idle
                          - TooEarly
                          - BehindProxy
                          - EndpointUnclear
                          - NotReadable
                          - ShortConnections
                          - NoSdkSeen
                          description: The likely cause, if the state is silent or unknown.
                      required:
                      - state
                      description: Whether a container's telemetry reaches its endpoint.
                  required:
                  - pod
                  - podUid
                  - name
                  - image
                description: The containers that run or ran lately, sorted by pod and name.
                maxItems: 1000
              omitted:
                type: integer
                format: uint32
                minimum: 0
                description: How many containers were left out, because the list is full or a name is too long for it.
            description: What the agent on one node sees in this namespace's pods. The agent writes it.
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: workloadinventories.binnacle.dev
  labels:
    app.kubernetes.io/name: binnacle
spec:
  group: binnacle.dev
  names:
    kind: WorkloadInventory
    plural: workloadinventories
    singular: workloadinventory
  scope: Namespaced
  versions:
  - name: v1alpha1
    served: true
    storage: true
    additionalPrinterColumns:
    - name: Kind
      type: string
      jsonPath: .spec.workload.kind
    - name: Workload
      type: string
      jsonPath: .spec.workload.name
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    schema:
      openAPIV3Schema:
        type: object
        required:
        - spec
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            type: object
            properties:
              workload:
                type: object
                properties:
                  kind:
                    type: string
                  name:
                    type: string
                required:
                - kind
                - name
              entries:
                type: array
                items:
                  type: object
                  properties:
                    container:
                      type: string
                    image:
                      type: string
                    command:
                      type: string
                      description: The digest of the container's command and args.
                    finding:
                      type: object
                      properties:
                        runtime:
                          type: object
                          properties:
                            language:
                              type: string
                              enum:
                              - java
                              - nodejs
                              - python
                              - dotnet
                              - go
                              - ruby
                              - php
                              - perl
                              - native
                            version:
                              type: string
                              description: Numbers with dots between them, such as 21.0.4 or 3.12. Java 1.8 is 8.
                              maxLength: 32
                            libc:
                              type: string
                              enum:
                              - glibc
                              - musl
                              description: The C library that it has loaded. A static program has none.
                          required:
                          - language
                          description: The runtime of the main program, behind shells and launchers.
                        executable:
                          type: string
                          description: The path of the main program's executable in the container.
                          maxLength: 256
                        knownAs:
                          type: object
                          properties:
                            kind:
                              type: string
                              enum:
                              - database
                              - proxy
                              - launcher
                            name:
                              type: string
                              description: The product's name, such as Redis.
                              maxLength: 40
                          required:
                          - kind
                          - name
                          description: Set if the main program is a database, a proxy or the like, which is no application to instrument.
                        otherAgent:
                          type: string
                          description: The name of an agent that the program has, and that binnacle did not inject.
                          maxLength: 40
                        otherLanguages:
                          type: array
                          items:
                            type: string
                            enum:
                            - java
                            - nodejs
                            - python
                            - dotnet
                            - go
                            - ruby
                            - php
                            - perl
                            - native
                          description: The languages of the container's other lasting processes.
                          maxItems: 9
                      required:
                      - runtime
                      - executable
                      description: What was found in a running container.
                    node:
                      type: string
                      description: The node on which it was found.
                    since:
                      type: string
                      description: When the first pod with this image and command was created, or the one that brought them back.
                  required:
                  - container
                  - image
                  - command
                  - finding
                  - node
                description: One entry for each container, image and command. Of one container's entries, the newest is first.
                maxItems: 64
              goneSince:
                type: string
                description: When the workload was found to be gone. The inventory is deleted some time later.
            required:
            - workload
            description: What the containers of one workload were found to run. The operator writes it.
