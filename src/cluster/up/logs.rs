//! When `up` and `run` save the logs of a cluster that is whole.

use super::options::LogsWhen;
use super::target::UpTarget;
use crate::cluster::clients::kind::Kind;
use crate::cluster::logs;
use crate::cluster::progress::Progress;
use crate::cluster::system::Executor;

/// Saves a cluster's logs once the work on it has ended, if its options ask for that.
pub(in crate::cluster) fn save_logs(
    target: &UpTarget,
    has_failed: bool,
    executor: Executor<'_>,
    tell: &mut dyn FnMut(Progress<'_>),
) {
    if let Some(folder) = &target.options.logs
        && (has_failed || target.options.logs_when == LogsWhen::Always)
    {
        let kind = Kind {
            cluster: target.name(),
            kubeconfig: None,
            executor: Executor::new(executor.system, None),
        };
        logs::save(kind, folder, tell);
    }
}
