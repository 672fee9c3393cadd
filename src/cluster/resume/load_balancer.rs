//! The config of the control planes' load balancer. That of kind 0.32, Envoy, empties it at each start.

use crate::cluster::clients::error::ClientResult;
use crate::cluster::handle::ClusterHandle;

const FOLDER: &str = "/home/envoy";
/// Copies each file that has a config, and puts the copy back over one that has none. Envoy notices only a move.
const KEEP: &str = r#"cd "$1" || exit
for file in cds.yaml lds.yaml; do
  if grep -qs @type $file; then cp $file $file.new && mv $file.new $file.kept
  elif test -s $file.kept; then cp $file.kept $file.new && mv $file.new $file
  fi || exit
done"#;

/// Saves the load balancer's config, or restores it if it has been lost.
pub(in crate::cluster) fn keep_load_balancer_config(cluster: &ClusterHandle<'_>) -> ClientResult {
    for container in cluster.containers().unwrap_or_default().iter() {
        if container.is_load_balancer() && container.is_up() && container.image.contains("envoy") {
            cluster
                .engine
                .script(&container.name, KEEP, &[FOLDER])
                .execute()?;
        }
    }
    Ok(())
}

#[cfg(unix)]
#[test]
fn a_config_that_was_emptied_comes_back() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("cds.yaml");
    let config = "resources:\n- \"@type\": a cluster\n";
    for written in [config, "resources: []"] {
        std::fs::write(&file, written).unwrap();
        let mut shell = std::process::Command::new("sh");
        let status = shell.args(["-c", KEEP, "sh"]).arg(folder.path()).status();
        assert!(status.unwrap().success());
        assert_eq!(std::fs::read_to_string(&file).unwrap(), config);
    }
}
