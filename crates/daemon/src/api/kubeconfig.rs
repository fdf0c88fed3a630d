//! Finding the cluster and the credentials for it.

use std::path::Path;

use kube::config::{KubeConfigOptions, Kubeconfig};

use super::error::Error;

/// Finds the cluster as kubectl does, and falls back to a pod's own service account.
pub async fn load_config(kubeconfig: Option<&Path>, context: Option<&str>) -> Result<kube::Config, Error> {
    load_config_with(kubeconfig, &KubeConfigOptions { context: context.map(Into::into), ..Default::default() }).await
}

/// Finds the cluster as [`load_config`] does, with a choice of cluster and user too.
pub async fn load_config_with(kubeconfig: Option<&Path>, options: &KubeConfigOptions) -> Result<kube::Config, Error> {
    let loaded = match kubeconfig {
        Some(path) => {
            let file = Kubeconfig::read_from(path)
                .map_err(|error| Error::from_source(format!("reading {}", path.display()), &error))?;
            kube::Config::from_custom_kubeconfig(file, options).await
        }
        None => kube::Config::from_kubeconfig(options).await,
    };
    let error = match loaded {
        Ok(config) => return Ok(config),
        Err(error) => error,
    };
    // Someone who names a file or a context does not mean the cluster that the process happens to run in.
    let may_fall_back = kubeconfig.is_none() && options.context.is_none();
    if may_fall_back && let Ok(in_cluster) = kube::Config::incluster() {
        return Ok(in_cluster);
    }
    Err(Error { request: "reading the kubeconfig".into(), cause: error.to_string().replace('"', ""), code: None })
}
