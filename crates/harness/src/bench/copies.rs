//! Copies a namespace's workloads inside etcd. Through the API server, 50,000 of them would take most of an hour.

use anyhow::{Result, ensure};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use super::fleet;
use crate::control_plane::ControlPlane;
use crate::operator::Operator;

/// The folders of etcd that are copied, under `/registry`.
const KINDS: [&str; 5] =
    ["deployments", "replicasets", "pods", "binnacle.dev/nodereports", "binnacle.dev/workloadinventories"];

/// Gives each of the `targets` the objects of `source`. All names must be of one length, which protobuf has stored.
pub async fn copy_namespace(plane: &ControlPlane, source: &str, targets: &[String]) -> Result<()> {
    ensure!(targets.iter().all(|target| target.len() == source.len()), "the namespaces' names differ in length");
    let etcd = Operator::client("http", plane.etcd_port())?;
    for kind in KINDS {
        // `0` is the character after `/`, so this range has all the keys of the namespace.
        let [key, range_end] = ["/", "0"].map(|last| STANDARD.encode(format!("/registry/{kind}/{source}{last}")));
        let stored = call(&etcd, "range", json!({"key": key, "range_end": range_end})).await?;
        let mut objects = Vec::new();
        for pair in stored["kvs"].as_array().into_iter().flatten() {
            objects.push([Renamable::new(&pair["key"], source)?, Renamable::new(&pair["value"], source)?]);
        }
        ensure!(!objects.is_empty(), "{source} has no {kind}");

        let copy_to = async |target: &String| {
            let put = |[key, value]: &[Renamable; 2]| json!({"requestPut": {"key": key.to(target), "value": value.to(target)}});
            call(&etcd, "txn", json!({"success": Value::from_iter(objects.iter().map(put))})).await.map(drop)
        };
        fleet::for_each(targets, copy_to).await?;
    }
    Ok(())
}

async fn call(etcd: &kube::Client, method: &str, body: Value) -> Result<Value> {
    Ok(etcd.request(http::Request::post(format!("/v3/kv/{method}")).body(body.to_string().into_bytes())?).await?)
}

/// Stored bytes, and the places in them that name their namespace.
struct Renamable {
    bytes: Vec<u8>,
    places: Vec<usize>,
}

impl Renamable {
    fn new(base64: &Value, namespace: &str) -> Result<Self> {
        let bytes = STANDARD.decode(base64.as_str().unwrap_or_default())?;
        let places = (0..bytes.len()).filter(|at| bytes[*at..].starts_with(namespace.as_bytes())).collect();
        Ok(Self { bytes, places })
    }

    /// The bytes for another namespace, in base64.
    fn to(&self, namespace: &str) -> String {
        let mut bytes = self.bytes.clone();
        for &at in &self.places {
            bytes[at..at + namespace.len()].copy_from_slice(namespace.as_bytes());
        }
        STANDARD.encode(bytes)
    }
}
