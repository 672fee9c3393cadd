use std::process::Command;

use kind_config::{Cluster, Pool, Topology};

#[test]
#[ignore = "needs Docker, kind and kubectl"]
fn the_gpu_pool_has_its_label() -> Result<(), Box<dyn std::error::Error>> {
    let gpu = Pool::workers("gpu", 1)
        .label("accelerator", "a100")
        .taint("gpu=true:NoSchedule");
    let cluster = Cluster::start(&Topology::new().kubernetes_version("1.34.0").pool(gpu))?;
    let gpu = cluster.pool("gpu").ok_or("no such pool")?;

    let found = Command::new("kubectl")
        .args([
            "get",
            "nodes",
            "--selector=accelerator=a100",
            "--output=jsonpath={.items[*].metadata.name}",
        ])
        .env("KUBECONFIG", cluster.kubeconfig())
        .output()?;
    assert_eq!(String::from_utf8(found.stdout)?, gpu.nodes[0]);
    assert_eq!(gpu.tolerations[0].key, "gpu");

    // After a reset, the same namespace can be created again.
    for _ in 0..2 {
        cluster.reset()?;
        let created = Command::new("kubectl")
            .args(["create", "namespace", "mine"])
            .env("KUBECONFIG", cluster.kubeconfig())
            .status()?;
        assert!(created.success());
    }
    Ok(())
}
