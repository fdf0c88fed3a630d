//! Shared by the offline tests and those on a control plane.
#![allow(dead_code)]

pub mod scenarios;

use std::collections::BTreeMap;
use std::io::Write;
use std::process::{Command, Stdio};

pub use binnacle_api::json::Lenient;
use serde_json::Value;

pub const BINARY: &str = env!("CARGO_BIN_EXE_binnacle");
pub const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");
pub const ALL_LANGUAGES: &str = "--enable-go-instrumentation --enable-nginx-instrumentation";

#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub out: String,
    pub errors: String,
}

/// Runs binnacle in the repository's root, with no environment but `env`. `args` is split at white space.
pub fn run_with(args: &str, env: &[(&str, &str)], input: impl AsRef<[u8]>) -> Ran {
    let mut command = Command::new(BINARY);
    command.args(args.split_whitespace()).env_clear().envs(env.iter().copied()).current_dir(ROOT);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    // A command that fails early does not read its input.
    drop(child.stdin.take().unwrap().write_all(input.as_ref()));
    let output = child.wait_with_output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Ran { code: output.status.code().unwrap(), out: text(output.stdout), errors: text(output.stderr) }
}

pub fn run(args: &str, input: impl AsRef<[u8]>) -> Ran {
    run_with(args, &[], input)
}

pub fn output(args: &str, input: &str) -> String {
    let ran = run(args, input);
    assert_eq!(ran.code, 0, "{}", ran.errors);
    ran.out
}

pub fn objects(text: &str) -> Vec<Value> {
    binnacle_harness::objects(text).unwrap()
}

pub fn yaml(text: &str) -> Value {
    binnacle_yaml::parse(text, binnacle_yaml::Dialect::Kubectl).unwrap()
}

pub fn read(path: &str) -> String {
    std::fs::read_to_string(format!("{ROOT}/{path}")).unwrap()
}

pub fn as_text(objects: &[Value]) -> String {
    objects.iter().map(|object| format!("{object}\n")).collect()
}

/// A pod or pod template, with the objects that came with it.
pub struct Pod {
    pub json: Value,
    pub objects: Vec<Value>,
}

impl Pod {
    /// The last object must be the one with the pod.
    pub fn last_of(objects: Vec<Value>) -> Self {
        let last = objects.last().unwrap();
        let templates = ["/spec/jobTemplate/spec/template", "/spec/template", ""];
        Self { json: templates.iter().find_map(|pointer| last.pointer(pointer)).unwrap().clone(), objects }
    }

    pub fn injected(input: &str, flags: &str) -> Self {
        Self::last_of(objects(&output(&format!("inject -f - {flags}"), input)))
    }

    pub fn spec(&self) -> &Value {
        &self.json["spec"]
    }

    pub fn names(&self, list: &str) -> Vec<&str> {
        self.spec()[list].items().iter().map(|each| each["name"].text()).collect()
    }

    pub fn containers(&self) -> impl Iterator<Item = &Value> {
        self.spec()["initContainers"].items().iter().chain(self.spec()["containers"].items())
    }

    pub fn container(&self, name: &str) -> &Value {
        self.containers()
            .find(|each| each["name"] == name)
            .unwrap_or_else(|| panic!("no container {name} in {}", self.json))
    }

    /// From the status annotation, as `injection[/container]=Reason[+Note]`.
    pub fn status(&self) -> Vec<String> {
        let status: Value =
            serde_json::from_str(self.json["metadata"]["annotations"]["binnacle.dev/status"].as_str().unwrap_or("{}"))
                .unwrap();
        let line = |each: &Value| {
            let container = each["container"].as_str().map(|name| format!("/{name}")).unwrap_or_default();
            let notes: String = each["notes"].texts().map(|note| format!("+{note}")).collect();
            format!("{}{container}={}{notes}", each["injection"].text(), each["reason"].text())
        };
        status["decisions"].items().iter().map(line).collect()
    }

    /// What a container's process sees, by the kubelet's rules. A downward value is its path in angle brackets, and a
    /// Secret is read from `stringData`.
    pub fn env(&self, container: &str) -> BTreeMap<String, String> {
        let data = |kind: &str, reference: &Value| {
            let found =
                self.objects.iter().find(|each| each["kind"] == kind && each["metadata"]["name"] == reference["name"]);
            found.map_or(Value::Null, |each| each[if kind == "Secret" { "stringData" } else { "data" }].clone())
        };
        let container = self.container(container);
        let mut seen = BTreeMap::new();
        for source in container["envFrom"].items() {
            for values in [data("ConfigMap", &source["configMapRef"]), data("Secret", &source["secretRef"])] {
                seen.extend(
                    values
                        .fields()
                        .map(|(key, value)| (format!("{}{key}", source["prefix"].text()), value.text().into())),
                );
            }
        }
        for variable in container["env"].items() {
            assert!(variable["value"].is_blank() || variable["valueFrom"].is_null(), "{variable}");
            let value = match variable["valueFrom"].fields().next() {
                None => expand(variable["value"].text(), &seen),
                Some((source, from)) if source.ends_with("KeyRef") => {
                    match data(if source == "secretKeyRef" { "Secret" } else { "ConfigMap" }, from)[from["key"].text()]
                        .as_str()
                    {
                        Some(value) => value.into(),
                        None if from["optional"] == true => continue,
                        None => panic!("the container cannot start without {variable}"),
                    }
                }
                Some((_, from)) => format!("<{}{}>", from["fieldPath"].text(), from["resource"].text()),
            };
            seen.insert(variable["name"].text().into(), value);
        }
        seen
    }

    /// The resource attributes that an SDK ends up with, still encoded.
    pub fn attributes(&self, container: &str) -> BTreeMap<String, String> {
        let pair = |item: &str| item.split_once('=').map(|(key, value)| (key.into(), value.into())).unwrap();
        self.env(container)["OTEL_RESOURCE_ATTRIBUTES"].split(',').map(pair).collect()
    }

    pub fn sidecar_config(&self) -> Value {
        binnacle_yaml::parse(&self.env("otc-container")["OTEL_CONFIG"], binnacle_yaml::Dialect::Collector).unwrap()
    }
}

fn expand(text: &str, seen: &BTreeMap<String, String>) -> String {
    let Some((before, rest)) = text.split_once('$') else { return text.into() };
    let reference = rest.strip_prefix('(').and_then(|rest| rest.split_once(')'));
    let (value, rest) = match (rest.strip_prefix('$'), reference) {
        (Some(rest), _) => ("$".into(), rest),
        (_, Some((name, rest))) => (seen.get(name).cloned().unwrap_or(format!("$({name})")), rest),
        _ => ("$".into(), rest),
    };
    format!("{before}{value}{}", expand(rest, seen))
}
