//! Checks that the files which we generate for a cluster reach its nodes.

use super::target::UpTarget;
use crate::base::error::Error;
use crate::cluster::handle::ClusterHandle;
use crate::cluster::reporter::Reporter;

/// Looks for one file in one node, which tells whether the engine sees this machine's files.
pub(super) fn check(
    target: &UpTarget,
    cluster: &ClusterHandle<'_>,
    reporter: &mut Reporter<'_>,
) -> Result<(), Error> {
    let Some((container, path)) = sample(target) else {
        return Ok(());
    };
    match cluster
        .engine
        .script(&container, r#"test -f "$1" || echo missing"#, &[&path])
        .run()
    {
        Ok(answer) if answer.trim() == "missing" => {
            return Err(Error::FilesNotShared { container, path });
        }
        Ok(_) => {}
        Err(Error::Interrupted) => return Err(Error::Interrupted),
        Err(_) => reporter.warn(format!(
            "`{} exec` failed, so it is not known whether {path} reached the nodes",
            cluster.engine.name()
        )),
    }
    Ok(())
}

/// Returns a container, and the path of a generated file in it.
fn sample(target: &UpTarget) -> Option<(String, String)> {
    let folder = target.model.compiled.generated_folders.first()?;
    let on_host = format!("{}/{}", folder.path, folder.files.keys().next()?);
    for node in &target.plan().nodes {
        for mount in &node.mounts {
            if mount.host_path == folder.path || mount.host_path == on_host {
                let rest = on_host.strip_prefix(&mount.host_path)?;
                return Some((
                    node.container.clone(),
                    format!("{}{rest}", mount.container_path),
                ));
            }
        }
    }
    None
}
