apiVersion: v2
name: binnacle
description: Injects OpenTelemetry agents and collector sidecars into pods, runs collectors, and says why
type: application
version: 0.1.0
appVersion: 0.1.0
keywords: [opentelemetry, instrumentation, operator]
