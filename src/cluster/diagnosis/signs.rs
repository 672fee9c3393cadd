//! Reads a cause from what kind, kubeadm, the engine or a node has said.

use crate::base::failure::{Cause, StartFailure};
use crate::cluster::clients::error::{ErrorKind, classify};
use crate::compile::plan::Plan;

pub(super) fn has_any(text: &str, signs: &[&str]) -> bool {
    let text = text.to_lowercase();
    signs.iter().any(|sign| text.contains(sign))
}

/// Recognizes a full disk, and inotify's limits, which come under the names of other errors.
pub(super) fn exhaustion(line: &str) -> Option<Cause> {
    let is_full = has_any(line, &["no space left on device"]);
    if has_any(line, &["too many open files"]) || (is_full && has_any(line, &["inotify", "watch"]))
    {
        Some(Cause::InotifyLimit)
    } else if is_full {
        Some(Cause::DiskFull)
    } else {
        None
    }
}

/// Finds what kind's or the engine's output says is wrong with the host.
pub(super) fn of_the_host(output: &str) -> Option<StartFailure> {
    for line in output.lines() {
        let cause = match classify(line) {
            ErrorKind::EngineDown => Some(Cause::EngineDown),
            ErrorKind::PortInUse(port) => Some(Cause::PortInUse(port)),
            _ => exhaustion(line),
        };
        if let Some(cause) = cause {
            return Some(StartFailure::new(
                cause,
                line.trim_start_matches("Command Output: "),
            ));
        }
    }
    let image = output
        .split_once("failed to pull image \"")?
        .1
        .split('"')
        .next()?;
    Some(StartFailure::new(
        Cause::ImagePull(image.into()),
        last_words(output),
    ))
}

/// Finds the node on which kind says that kubeadm failed, and kubeadm's reason.
pub(super) fn of_kubeadm(output: &str, plan: &Plan) -> Option<StartFailure> {
    let summary = output
        .lines()
        .find(|line| line.starts_with("ERROR") && line.contains("with kubeadm"))?;
    let node = plan.nodes.iter().find(|node| {
        summary
            .split_whitespace()
            .any(|word| word == node.container)
    })?;
    let cause = Cause::Component {
        node: node.container.clone(),
        component: "kubeadm".into(),
    };
    Some(StartFailure::new(cause, last_words(output)))
}

/// Returns the error in a command's long output, or else its last line that is neither a log nor a stack.
pub(super) fn last_words(output: &str) -> &str {
    let of_command = output
        .split_once("Command Output: ")
        .map_or(output, |(_, rest)| rest);
    let of_command = of_command
        .split("Stack Trace:")
        .next()
        .unwrap_or(of_command);
    let is_log = |line: &str| line.starts_with(['I', 'W']) && line.contains(".go:");
    let mut lines = of_command
        .lines()
        .filter(|line| line.contains(' ') && !line.starts_with('\t') && !is_log(line));
    let error = lines
        .clone()
        .rfind(|line| line.to_lowercase().starts_with("error"));
    error.or_else(|| lines.next_back()).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::of_the_host;
    use crate::base::failure::Cause;

    #[test]
    fn the_hosts_causes_are_told_apart() {
        let cases = [
            (
                "Bind for 0.0.0.0:8080 failed: port is already allocated",
                Cause::PortInUse(Some(8080)),
            ),
            (
                "listen tcp6 [::1]:53: bind: address already in use",
                Cause::PortInUse(Some(53)),
            ),
            (
                "failed to bind host port for 0.0.0.0:81:172.18.0.2:80/tcp: address already in use",
                Cause::PortInUse(Some(81)),
            ),
            (
                "inotify_add_watch /sys/fs/cgroup: no space left on device",
                Cause::InotifyLimit,
            ),
            (
                "Failed to create control group inotify object: Too many open files",
                Cause::InotifyLimit,
            ),
            (
                "write /var/lib/docker/x: no space left on device",
                Cause::DiskFull,
            ),
            (
                "Cannot connect to the Docker daemon at unix:///x.sock",
                Cause::EngineDown,
            ),
            (
                "ERROR: failed to pull image \"a:1\": exit status 1",
                Cause::ImagePull("a:1".into()),
            ),
        ];
        for (output, cause) in cases {
            assert_eq!(of_the_host(output).unwrap().cause, cause, "{output}");
        }
        assert!(of_the_host("ERROR: no luck").is_none());
    }
}
