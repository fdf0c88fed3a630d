//! `binnacle check` where no pod can run. The node's tests have the rest.

use crate::support::BINARY;
use crate::*;

#[tokio::test]
async fn a_preload_image_that_no_node_can_try_is_a_warning_and_leaves_no_pod() {
    let plane = ControlPlane::start().await.unwrap();
    let _operator = Operator::local(&plane, BINARY.as_ref(), &["--preload-image=registry.example/b:1"]).await.unwrap();
    plane.admin.create_namespace("default").await.unwrap();
    let assert_untried = async |cause: &str| {
        let checked = binnacle(&plane, "check", "").await;
        let warning = format!("warning preload: the pull of registry.example/b:1 was not tried: {cause}");
        assert!(checked.code == 0 && checked.out.contains(&warning), "{checked:?}");
        assert_eq!(plane.admin.api.list("/api/v1/pods", "").await.unwrap().len(), 0);
    };
    // The control plane has a Node object, but no scheduler or kubelet.
    assert_untried("no node took up its pod").await;
    plane.kubectl_ok("delete nodes --all", "").await.unwrap();
    assert_untried("the cluster has no node").await;
}
