//! The steps of `onFailure` and `teardown`. One that fails gets a warning, and stops neither the others nor a deletion.

use std::time::Duration;

use super::handle::ClusterHandle;
use super::progress::Progress;
use super::reporter::{Reporter, Summary};
use super::resize;
use super::resources::{StepCommand, Surroundings};
use super::retry::RetryPolicy;
use super::runner::{Runner, Step};
use super::system::Executor;
use super::up::Started;
use crate::base::diagnostic::one_line;
use crate::base::error::Error;
use crate::compile::plan::Plan;
use crate::topology::layout::provisioning::SetupStep;

/// These steps run during a cleanup, which Ctrl-C does not stop, so each needs a limit.
const TIMEOUT: Duration = Duration::from_secs(300);

pub(super) fn on_failure(plan: &Plan, executor: Executor<'_>, tell: &mut dyn FnMut(Progress<'_>)) {
    run(
        "onFailure",
        &plan.provisioning.on_failure,
        plan,
        executor,
        tell,
    );
}

pub(super) fn teardown(plan: &Plan, executor: Executor<'_>, tell: &mut dyn FnMut(Progress<'_>)) {
    run(
        "teardown",
        &plan.provisioning.teardown,
        plan,
        executor,
        tell,
    );
}

fn run(
    list: &str,
    steps: &[SetupStep],
    plan: &Plan,
    executor: Executor<'_>,
    tell: &mut dyn FnMut(Progress<'_>),
) {
    if steps.is_empty() {
        return;
    }
    // A step may have work to do on the host even if the cluster is broken or half made.
    let plan = &resize::placed(plan, executor).unwrap_or_else(|_| plan.clone());
    let cluster = match ClusterHandle::new(plan, None, executor) {
        Ok(cluster) => cluster,
        Err(error) => {
            return tell(Progress::Warning(&format!(
                "`{list}` did not run: {}",
                error.summary()
            )));
        }
    };
    let _ = cluster.connect_by_any_address();
    let surroundings = |reporter: &Reporter<'_>| {
        let kubeconfig = cluster.kubectl.credentials().unwrap_or_default();
        let path = cluster
            .kubectl
            .private_file("step-kubeconfig", &kubeconfig)?;
        let started = Started::new(
            &cluster,
            cluster.addresses().unwrap_or_default(),
            path,
            reporter.summary,
        );
        Ok(Surroundings::new(
            kubeconfig,
            &started,
            vec![plan.name.clone()],
        ))
    };

    let mut summary = Summary::default();
    let mut reporter = Reporter::new(&mut summary, tell);
    let mut runner = Runner::new(&cluster, &mut reporter, RetryPolicy::QUERY);
    for step in steps {
        let title = one_line(&step.title);
        let outcome = runner.run(
            &Step::titled("setup", format!("{list}: {title}")),
            |reporter| {
                reporter.begin();
                StepCommand {
                    step,
                    cluster: &cluster,
                    timeout: Some(TIMEOUT),
                    needs_addresses: false,
                    only: None,
                }
                .run(surroundings, reporter)
            },
        );
        let cause = match outcome.map_err(Error::from) {
            Ok(()) => continue,
            Err(Error::Program { output, .. }) => {
                one_line(output.lines().last().unwrap_or_default())
            }
            Err(other) => other.summary(),
        };
        runner.reporter.warn(format!(
            "{}: the step `{title}` of `{list}` failed: {cause}",
            step.place
        ));
    }
}
