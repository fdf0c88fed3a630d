//! Runs cases in the form that `docs/testing.md` describes: folders with a `steps.yaml`, grouped in suites.

mod expression;
mod matching;
mod steps;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::json;

use crate::{ControlPlane, Operator, objects};

#[derive(clap::Args)]
pub struct Options {
    /// Folders to search for cases
    #[arg(required = true)]
    folders: Vec<PathBuf>,
    /// The operator to test
    #[arg(long)]
    binary: PathBuf,
    /// The binary is the OpenTelemetry Operator, and this is its checkout, for its CRDs and webhook rules
    #[arg(long, value_name = "FOLDER")]
    peer_source: Option<PathBuf>,
    /// Check only asserts of this kind, and count the others
    #[arg(long, value_name = "KIND")]
    only_kind: Option<String>,
    /// A file of CRDs to install in place of a schemaless stand-in; can be repeated
    #[arg(long, value_name = "FILE")]
    crds: Vec<PathBuf>,
    /// After each assert, save the cluster's objects in this folder
    #[arg(long, value_name = "FOLDER")]
    dump: Option<PathBuf>,
}

/// Group, version and kind of the other projects' resources that cases use.
const THIRD_PARTY: [[&str; 3]; 10] = [
    ["monitoring.coreos.com", "v1", "ServiceMonitor"],
    ["monitoring.coreos.com", "v1", "PodMonitor"],
    ["monitoring.coreos.com", "v1", "Probe"],
    ["monitoring.coreos.com", "v1alpha1", "ScrapeConfig"],
    ["cert-manager.io", "v1", "Certificate"],
    ["cert-manager.io", "v1", "Issuer"],
    ["route.openshift.io", "v1", "Route"],
    ["gateway.networking.k8s.io", "v1", "HTTPRoute"],
    ["gateway.networking.k8s.io", "v1", "Gateway"],
    ["gateway.networking.k8s.io", "v1", "GatewayClass"],
];

/// Installs a CRD that takes any content, unless there is one.
pub async fn install_stand_in(plane: &ControlPlane, [group, version, kind]: [&str; 3]) -> Result<()> {
    let is_class = kind.ends_with("Class");
    let plural = kind.to_lowercase() + if is_class { "es" } else { "s" };
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    let crd = json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("{plural}.{group}"), "annotations": {"api-approved.kubernetes.io": "unapproved, a stand-in"}},
        "spec": {
            "group": group,
            "scope": if is_class { "Cluster" } else { "Namespaced" },
            "names": {"kind": kind, "plural": plural},
            "versions": [{"name": version, "served": true, "storage": true, "schema": schema}],
        },
    });
    if plane.admin.api.get(&plane.admin.path(&crd, "").await?).await?.is_none() {
        plane.admin.apply(&crd, "", "").await?;
    }
    plane.admin.await_object(&format!("/apis/{group}/{version}/{plural}")).await.map(drop)
}

/// How the operator must run for a case. Cases with equal set-ups share a control plane.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Setup {
    flags: Vec<&'static str>,
    config: Option<String>,
}

impl Setup {
    fn of(case: &Path) -> Result<Self> {
        let mut flags = vec!["--enable-go-instrumentation", "--enable-nginx-instrumentation"];
        if case.parent().is_some_and(|suite| suite.ends_with("e2e-metadata-filters")) {
            flags.extend([
                "--annotations-filter=.*filter.out",
                "--annotations-filter=config.*.gke.io.*",
                "--labels-filter=.*filter.out",
            ]);
        }
        let file = case.join("operator-config.yaml");
        let config_map = if file.exists() { objects(&std::fs::read_to_string(file)?)?.pop() } else { None };
        let config = config_map.as_ref().and_then(|map| map["data"]["config.yaml"].as_str());
        Ok(Self {
            flags,
            config: config.map(|text| text.replace("${INSTRUMENTATION_JAVA_IMG}", "registry.example/java-agent:1")),
        })
    }

    async fn start(&self, options: &Options) -> Result<(ControlPlane, Operator)> {
        let plane = ControlPlane::start().await?;
        plane.admin.apply_all(include_str!("../../../deploy/rbac-collector-roles.yaml"), "").await?;
        for file in &options.crds {
            plane
                .admin
                .apply_all(&std::fs::read_to_string(file).with_context(|| file.display().to_string())?, "")
                .await?;
        }
        for names in THIRD_PARTY {
            install_stand_in(&plane, names).await?;
        }
        let mut flags = self.flags.clone();
        let file = plane.folder().join("config.yaml");
        let flag = format!("--config-file={}", file.display());
        if let Some(config) = &self.config {
            std::fs::write(&file, config)?;
            flags.push(&flag);
        }
        let operator = match &options.peer_source {
            Some(source) => {
                // Where Routes exist it expects OpenShift, and exits without this.
                install_stand_in(&plane, ["operators.coreos.com", "v1alpha1", "ClusterServiceVersion"]).await?;
                Operator::peer(&plane, &options.binary, Some(source), &flags).await?
            }
            None => Operator::local(&plane, &options.binary, &flags).await?,
        };
        Ok((plane, operator))
    }
}

fn find(folder: &Path, found: &mut BTreeMap<Setup, Vec<PathBuf>>) -> Result<()> {
    if folder.join("steps.yaml").exists() {
        found.entry(Setup::of(folder)?).or_default().push(folder.into());
        return Ok(());
    }
    let entries = std::fs::read_dir(folder).with_context(|| folder.display().to_string())?;
    let mut folders: Vec<PathBuf> = entries.map(|entry| Ok(entry?.path())).collect::<Result<_>>()?;
    folders.sort();
    folders.iter().filter(|path| path.is_dir()).try_for_each(|path| find(path, found))
}

/// Prints a line for each variant and a total. False if any failed.
pub async fn run(options: &Options) -> Result<bool> {
    let mut groups = BTreeMap::new();
    options.folders.iter().try_for_each(|folder| find(&folder.canonicalize()?, &mut groups))?;
    ensure!(!groups.is_empty(), "no steps.yaml was found");
    let (mut passed, mut failed, mut skipped) = (0, 0, 0);
    for (setup, cases) in groups {
        let (plane, operator) = setup.start(options).await?;
        let minor: u32 = plane.admin.api.version().await?.split('.').nth(1).context("no minor version")?.parse()?;
        for case in cases {
            for variant in objects(&std::fs::read_to_string(case.join("steps.yaml"))?)? {
                let name = variant["name"].as_str().unwrap_or_default();
                if variant["labels"]["sidecar"] == if minor >= 29 { "legacy" } else { "native" } {
                    println!("skip {name}: it is for another version of Kubernetes");
                    skipped += 1;
                    continue;
                }
                let logged = operator.log().len();
                let mut run = steps::Run::new(&plane, options, &case, &variant)?;
                match run.run(variant["steps"].as_array().map_or(&[], Vec::as_slice)).await {
                    Ok(()) if run.checked > 0 => {
                        let left_out = if run.left_out > 0 {
                            format!(", {} of other kinds left out", run.left_out)
                        } else {
                            String::new()
                        };
                        println!("ok   {name} ({} checks{left_out})", run.checked);
                        passed += 1;
                    }
                    outcome => {
                        let why = outcome.err().map_or("nothing was checked".into(), |error| format!("{error:#}"));
                        let log = operator.log();
                        let log: Vec<&str> = log
                            .get(logged..)
                            .unwrap_or_default()
                            .lines()
                            .rev()
                            .filter(|line| !line.contains(r#""level":"INFO""#))
                            .take(5)
                            .collect();
                        println!("FAIL {name}: {why}\n     {}", log.join("\n     "));
                        failed += 1;
                    }
                }
                run.clean_up().await?;
            }
        }
        operator.stop().await?;
    }
    println!("{passed} passed, {failed} failed, {skipped} skipped");
    Ok(failed == 0)
}
