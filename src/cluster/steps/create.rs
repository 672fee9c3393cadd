//! Has kind create the cluster, and notes that this run made it.

use crate::base::error::Error;
use crate::cluster::diagnosis::Watch;
use crate::cluster::phases::KindPhase;
use crate::cluster::session::{Attempt, Session};
use crate::cluster::{Progress, ownership, preflight};

/// kind's title for the step in which it makes the containers.
const PREPARING_NODES: &str = "Preparing nodes";

/// Proof that this run began to create a cluster. Only this file can make one.
#[derive(Clone, Debug)]
pub(crate) struct Created {
    name: String,
    /// They tell the cluster from a later one of its name. There are none until the engine has listed them.
    container_ids: Vec<String>,
}

impl Created {
    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn container_ids(&self) -> &[String] {
        &self.container_ids
    }
}

pub(super) fn attempt(config: &str, session: &mut Session<'_>) -> Attempt {
    let (kind, options, system) = (session.kind, session.options, session.executor.system);
    session.created = Some(Created {
        name: kind.cluster.into(),
        container_ids: Vec::new(),
    });
    ownership::record_new(session);

    let (mut watch, mut phase) = (
        Watch::new(system.now(), options.create_timeout),
        KindPhase::default(),
    );
    let network = session
        .plan
        .provisioning
        .network
        .as_ref()
        .map(|network| network.name.as_str());
    let outcome = kind.create(
        config,
        &session.kubectl.kubeconfig(),
        &options.kind_args,
        network,
        &mut |line| {
            if let Some(line) = line {
                session.tell(Progress::Kind(line));
                if let Some(progress) = phase.read(line) {
                    // As early as can be, since we may be killed at any time.
                    if matches!(
                        progress,
                        Progress::Finished {
                            title: PREPARING_NODES,
                            ..
                        }
                    ) {
                        note_containers(session);
                    }
                    session.tell(progress);
                    watch.saw_progress(system.now());
                }
            }
            watch.tick(session)
        },
    );
    match outcome {
        Ok(()) => note_containers(session),
        Err(Error::ClusterExists(name)) => {
            // A stranger's container took one node's name, so the other nodes are ours.
            preflight::check_names(
                session.plan,
                &session.engine.containers().unwrap_or_default(),
            )?;
            // Something that takes no lock, such as kind itself, made the cluster since we looked.
            session.created = None;
            ownership::forget(system, &name);
            return Err(Error::ClusterExists(name).into());
        }
        Err(error) => return Err(error.into()),
    }
    Ok(())
}

fn note_containers(session: &mut Session<'_>) {
    if let Some(created) = &mut session.created
        && created.container_ids.is_empty()
    {
        created.container_ids = session
            .engine
            .container_ids(&created.name)
            .unwrap_or_default();
        ownership::record_new(session);
    }
}
