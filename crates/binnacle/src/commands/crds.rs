//! `binnacle crds`: prints the CustomResourceDefinitions.

use std::process::ExitCode;

use anyhow::Result;
use binnacle_api::Scope;
use binnacle_api::crds::Kind;
use binnacle_api::text::Text;
use binnacle_yaml::Style;
use serde_json::json;

use crate::output::print;
use crate::well_known::{CONVERT_PATH, SERVICE};

/// The flags of `binnacle crds`.
#[derive(clap::Args)]
pub struct Args {
    /// The namespace of the Service that converts collectors between v1alpha1 and v1beta1
    #[arg(short, long, default_value = Scope::DEFAULT_OPERATOR_NAMESPACE)]
    namespace: String,
    /// The name of that Service
    #[arg(long, default_value = SERVICE)]
    service: String,
}

/// Prints every CRD as YAML.
pub fn run(args: &Args) -> Result<ExitCode> {
    let webhook = json!({"service": {"namespace": args.namespace, "name": args.service, "path": CONVERT_PATH}});
    let crds = Kind::ALL.map(|kind| kind.crd(Some(&webhook))).into_iter().chain(binnacle_api::crds::own());
    let documents: Vec<String> = crds.map(|crd| binnacle_yaml::write(&crd, Style::MANIFEST)).collect();
    print(Text::verbatim(documents.join("---\n")))?;
    Ok(ExitCode::SUCCESS)
}
