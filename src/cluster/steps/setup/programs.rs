//! `exec` and `run` steps. Neither has a shell, so each argument stays one.

use crate::base::error::Error;
use crate::cluster::session::{Attempt, Session};
use crate::cluster::steps::inputs;
use crate::cluster::system::Program;
use crate::cluster::{Progress, Started};
use crate::topology::layout::provisioning::SetupStep;
use crate::topology::placeholders;

pub(super) fn in_nodes(
    command: &[String],
    pools: Option<&[String]>,
    session: &mut Session<'_>,
) -> Attempt {
    let by_pool = session
        .plan
        .nodes
        .chunk_by(|one, next| one.pool == next.pool)
        .flat_map(|nodes| nodes.iter().enumerate());
    let nodes: Vec<_> = by_pool
        .filter(|(_, node)| {
            pools.is_none_or(|pools| node.pool.as_ref().is_some_and(|pool| pools.contains(pool)))
        })
        .collect();
    let (engine, addresses) = (&session.engine, &session.addresses);
    let outcomes = engine.executor.each(&nodes, |(index, node)| {
        let address = addresses
            .get(&node.name)
            .and_then(|all| all.first())
            .map_or("", String::as_str);
        let exec = engine
            .command(&["exec"])
            .arg("--privileged")
            .flag("env", format!("NODE_NAME={}", node.name));
        let exec = exec
            .flag("env", format!("NODE_IP={address}"))
            .arg(&node.container);
        let words = command.iter().map(|word| {
            placeholders::on_node(
                word,
                node.pool.as_deref().unwrap_or_default(),
                &node.name,
                *index,
                address,
            )
        });
        let mut lines = Vec::new();
        let outcome = words
            .fold(exec, Program::arg)
            .merging_output()
            .without_timeout()
            .run_with(&mut |line| {
                lines.extend(line.map(|line| format!("{}: {line}", node.name)));
                Ok(())
            });
        (lines, outcome)
    });
    for ((_, node), (lines, mut outcome)) in nodes.iter().zip(outcomes) {
        for line in &lines {
            session.tell(Progress::Output(line));
        }
        if let Err(Error::Program { output, .. }) = &mut outcome {
            *output = format!("{output}, in {}", node.name);
        }
        outcome?;
    }
    Ok(())
}

pub(super) fn on_host(command: &[String], step: &SetupStep, session: &mut Session<'_>) -> Attempt {
    // A copy, since the program may change it.
    let kubeconfig = session.kubectl.private_file(
        "step-kubeconfig",
        &session.kubectl.credentials().unwrap_or_default(),
    )?;
    let started = Started {
        kubeconfig: kubeconfig.clone(),
        ..Started::of(session)
    };
    let cluster = session.kubectl.private_file(
        "cluster.json",
        &serde_json::to_string_pretty(&started).unwrap_or_default(),
    )?;
    let (kubeconfig_path, cluster_path) = (kubeconfig.to_string_lossy(), cluster.to_string_lossy());
    let program = Program::of_user(
        session.executor,
        &inputs::program(command, step)?,
        step.folder.as_ref(),
    )
    .args(
        command
            .iter()
            .skip(1)
            .map(|word| placeholders::on_host(word, &kubeconfig_path, &cluster_path)),
    )
    .env("KUBECONFIG", &kubeconfig)
    .env("KIND_CLUSTER_NAME", &session.plan.name)
    .env("KIND_CONFIG_CLUSTER", &cluster);
    program.run_with(&mut |line| {
        if let Some(line) = line {
            session.tell(Progress::Output(line));
        }
        Ok(())
    })?;
    Ok(())
}
