//! The offline commands, run as a user runs them.
#![allow(clippy::unwrap_used, clippy::panic)]

mod agents;
mod auto;
mod commands;
mod docs;
mod editing;
mod exporter;
mod field_reports;
mod fleet;
mod holds;
mod input;
mod local_volumes;
mod properties;
mod render;
mod safety;
mod sidecar;
mod sizing;
mod staleness;
#[path = "../support/mod.rs"]
mod support;
mod web_servers;
mod workloads;

use support::Pod;

/// A pod with these annotations and this spec, after `more` documents. `I/` stands for the instrumentation prefix.
fn manifests(more: &str, annotations: &str, spec: &str) -> String {
    let annotations = annotations.replace("I/", "instrumentation.opentelemetry.io/");
    format!(
        "{more}\n---\n{{apiVersion: v1, kind: Pod, metadata: {{name: pod, annotations: {{{annotations}}}}}, spec: {{{spec}}}}}"
    )
}

fn injected(more: &str, annotations: &str, spec: &str) -> Pod {
    Pod::injected(&manifests(more, annotations, spec), support::ALL_LANGUAGES)
}

/// A document, with its separator.
fn object(kind: &str, metadata: &str, rest: &str) -> String {
    let version = match kind {
        "Instrumentation" | "TargetAllocator" | "OpAMPBridge" => "opentelemetry.io/v1alpha1",
        "OpenTelemetryCollector" => "opentelemetry.io/v1beta1",
        _ => "v1",
    };
    format!("---\n{{apiVersion: {version}, kind: {kind}, metadata: {{{metadata}}}, {rest}}}\n")
}

fn instrumentation(spec: &str) -> String {
    object("Instrumentation", "name: main", &format!("spec: {{{spec}}}"))
}

const CONFIG: &str = "config: {receivers: {otlp: {protocols: {grpc: {}}}}, exporters: {debug: {}},
    service: {pipelines: {traces: {receivers: [otlp], exporters: [debug]}}}}";

fn collector(spec: &str) -> String {
    object("OpenTelemetryCollector", "name: main", &format!("spec: {{mode: sidecar, {CONFIG}, {spec}}}"))
}

/// A spec with one container, `app`, that has these further fields.
fn app(fields: &str) -> String {
    format!("containers: [{{name: app, image: 'app:1', {fields}}}]")
}

const JAVA: &str = "I/inject-java: 'true'";
const SIDECAR: &str = "sidecar.opentelemetry.io/inject: 'true'";
const JAVA_AGENT: &str = "-javaagent:/otel-auto-instrumentation-java-app/javaagent.jar";
const JAVA_COPIER: &str = "opentelemetry-auto-instrumentation-java";
