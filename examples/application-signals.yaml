# The settings that the CloudWatch agent operator builds in for Application Signals, for an agent without TLS.
# Use it with --default-instrumentation amazon-cloudwatch/application-signals. Newer images than these exist.
apiVersion: v1
kind: Namespace
metadata:
  name: amazon-cloudwatch
---
apiVersion: opentelemetry.io/v1alpha1
kind: Instrumentation
metadata:
  name: application-signals
  namespace: amazon-cloudwatch
spec:
  propagators: [tracecontext, baggage, xray]
  env:
    - {name: OTEL_AWS_APPLICATION_SIGNALS_ENABLED, value: "true"}
    - {name: OTEL_AWS_APPLICATION_SIGNALS_EXPORTER_ENDPOINT, value: &metrics "http://cloudwatch-agent.amazon-cloudwatch:4316/v1/metrics"}
    - {name: OTEL_TRACES_SAMPLER, value: xray}
    - {name: OTEL_TRACES_SAMPLER_ARG, value: "endpoint=http://cloudwatch-agent.amazon-cloudwatch:2000"}
    - {name: OTEL_EXPORTER_OTLP_PROTOCOL, value: http/protobuf}
    - {name: OTEL_EXPORTER_OTLP_TRACES_ENDPOINT, value: "http://cloudwatch-agent.amazon-cloudwatch:4316/v1/traces"}
  java:
    image: public.ecr.aws/aws-observability/adot-autoinstrumentation-java:v1.32.2
    resources: {requests: {cpu: 50m, memory: 64Mi}, limits: {cpu: 500m, memory: 64Mi}}
    env:
      - &no-metrics {name: OTEL_METRICS_EXPORTER, value: none}
      - &no-logs {name: OTEL_LOGS_EXPORTER, value: none}
      - &runtime {name: OTEL_AWS_APPLICATION_SIGNALS_RUNTIME_ENABLED, value: "true"}
      - &older-switch {name: OTEL_AWS_APP_SIGNALS_ENABLED, value: "true"}
      - &older-endpoint {name: OTEL_AWS_APP_SIGNALS_EXPORTER_ENDPOINT, value: *metrics}
  python:
    image: public.ecr.aws/aws-observability/adot-autoinstrumentation-python:v0.2.0
    resourceRequirements: {requests: {cpu: 50m, memory: 32Mi}, limits: {cpu: 500m, memory: 32Mi}}
    env:
      - *no-metrics
      - *no-logs
      - *runtime
      - *older-switch
      - *older-endpoint
      - {name: OTEL_PYTHON_DISTRO, value: aws_distro}
      - {name: OTEL_PYTHON_CONFIGURATOR, value: aws_configurator}
  # Name AWS's builds of the .NET and Node.js agents as the images here. The defaults lack Application Signals.
  dotnet:
    env:
      - *no-metrics
      - *no-logs
      - *runtime
      - {name: OTEL_DOTNET_DISTRO, value: aws_distro}
      - {name: OTEL_DOTNET_CONFIGURATOR, value: aws_configurator}
      - {name: OTEL_EXPORTER_OTLP_ENDPOINT, value: "http://cloudwatch-agent.amazon-cloudwatch:4316"}
      - name: OTEL_DOTNET_AUTO_PLUGINS
        value: AWS.Distro.OpenTelemetry.AutoInstrumentation.Plugin, AWS.Distro.OpenTelemetry.AutoInstrumentation
  nodejs:
    env: [*no-metrics, *no-logs]
