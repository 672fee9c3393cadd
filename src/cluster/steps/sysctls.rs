//! Kernel settings. A node loses them when it stops, so they are compared each time.

use crate::cluster::session::{Attempt, Session};

/// Prints each `name=value` that differs, and sets it unless the first argument is `look`.
const SCRIPT: &str = r#"mode=$1; shift; set -f
for pair; do
    [ "$(echo $(sysctl -n "${pair%%=*}"))" != "$(echo ${pair#*=})" ] || continue
    [ "$mode" = look ] || { error=$(sysctl -qw "$pair" 2>&1) && [ -z "$error" ]; } || { echo "$pair: $error" >&2; exit 1; }
    echo "$pair"
done"#;

pub(super) fn attempt(session: &mut Session<'_>) -> Attempt {
    let nodes: Vec<_> = session
        .plan
        .nodes
        .iter()
        .filter(|node| !node.sysctls.is_empty())
        .collect();
    let (engine, mode) = (
        &session.engine,
        if session.is_dry_run { "look" } else { "set" },
    );
    let outcomes = engine.executor.each(&nodes, |node| {
        let pairs = node
            .sysctls
            .iter()
            .map(|(name, value)| format!("{name}={value}"));
        let script = engine
            .script(&node.container, SCRIPT, &[mode])
            .help("check the names and values in `sysctls`");
        pairs
            .fold(script, crate::cluster::system::Program::arg)
            .run()
    });
    for (node, outcome) in nodes.iter().zip(outcomes) {
        for pair in outcome?.lines() {
            session.changed(&format!("{}: set the sysctl {pair}", node.name));
        }
    }
    Ok(())
}
