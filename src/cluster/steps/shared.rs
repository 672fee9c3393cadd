//! The networks and the registry: made if absent, reused if there, and never replaced.

use ipnet::IpNet;
use serde_json::Value as Json;

use crate::base::common::IpFamily;
use crate::base::error::Error;
use crate::base::fingerprint::fingerprint;
use crate::cluster::engine::MADE_LABEL;
use crate::cluster::locks::SHARED_LOCK;
use crate::cluster::session::{Attempt, Session, Setback};
use crate::cluster::site;
use crate::cluster::system::{Lock, Program};
use crate::topology::layout::provisioning::{EngineNetwork, LocalRegistry};

pub(super) fn attempt(with_own_network: bool, session: &mut Session<'_>) -> Attempt {
    let provisioning = &session.plan.provisioning;
    let _lock = Lock::try_take(session.executor.system, SHARED_LOCK)?
        .ok_or(Setback::Waiting(vec!["another kind-config".into()]))?;
    for stated in provisioning
        .network
        .iter()
        .filter(|_| with_own_network)
        .chain(&provisioning.extra_networks)
    {
        network(stated, session)?;
    }
    provisioning
        .registry
        .iter()
        .try_for_each(|stated| registry(stated, session))
}

fn network(stated: &EngineNetwork, session: &mut Session<'_>) -> Attempt {
    let name = &stated.name;
    if let Some(found) = session.engine.inspect("network", name)? {
        let subnets: Vec<IpNet> = site::subnets(&found)
            .iter()
            .filter_map(|subnet| subnet.parse().ok())
            .collect();
        let subnet = stated.subnets.iter().find(|subnet| {
            subnet
                .parse()
                .is_ok_and(|subnet| !subnets.contains(&subnet))
        });
        let option = stated
            .options
            .iter()
            .find(|(key, value)| found["Options"].is_object() && found["Options"][key] != **value);
        let lacking = subnet
            .map(|subnet| format!("the subnet {subnet}"))
            .or(option.map(|(key, value)| format!("the option {key}={value}")));
        return lacking.map_or(Ok(()), |what| {
            Err(Error::NameTaken(format!("the network {name} exists without {what}")).into())
        });
    }
    let mut subnets = stated.subnets.clone();
    let has_v6 = |subnets: &[String]| subnets.iter().any(|subnet| subnet.contains(':'));
    if session.plan.spec.ip_family != IpFamily::Ipv4 && !has_v6(&subnets) {
        // Older engines choose no IPv6 subnet themselves.
        let hash = fingerprint([name.as_str()]);
        subnets.push(format!(
            "fd{}:{}:{}::/64",
            &hash[..2],
            &hash[2..6],
            &hash[6..10]
        ));
    }
    let mut create = session
        .engine
        .command(&["network", "create"])
        .flag("driver", "bridge")
        .flag("label", MADE_LABEL);
    if has_v6(&subnets) {
        create = create.arg("--ipv6");
    }
    create = subnets
        .iter()
        .fold(create, |create, subnet| create.flag("subnet", subnet));
    create = stated.options.iter().fold(create, |create, (key, value)| {
        create.flag("opt", format!("{key}={value}"))
    });
    session.change(&format!("create the network {name}"), |_| {
        run(create.arg(name))
    })
}

fn registry(stated: &LocalRegistry, session: &mut Session<'_>) -> Attempt {
    let name = &stated.name;
    let Some(found) = session.engine.inspect("container", name)? else {
        return session.change(
            &format!("start the registry {name} at {}", stated.host()),
            |session| create(stated, session),
        );
    };
    let image = found["Config"]["Image"].as_str().unwrap_or_default();
    let program = image
        .rsplit('/')
        .next()
        .and_then(|last| last.split([':', '@']).next());
    if image != stated.image
        && !matches!(program, Some("registry" | "distribution"))
        && !is_ours(&found)
    {
        return Err(Error::NameTaken(format!(
            "the container {name} runs {image}, and is no registry"
        ))
        .into());
    }
    let bindings = found["HostConfig"]["PortBindings"]
        [format!("{}/tcp", LocalRegistry::INNER_PORT)]
    .as_array();
    let port = stated.port.to_string();
    if !bindings
        .into_iter()
        .flatten()
        .any(|binding| binding["HostPort"] == port)
    {
        return Err(Error::NameTaken(format!(
            "the registry {name} exists, and is not published on port {port}"
        ))
        .into());
    }
    if found["State"]["Running"] == true {
        return Ok(());
    }
    session.change(&format!("start the registry {name}"), |session| {
        run(session.engine.command(&["start"]).arg(name))
    })
}

fn create(stated: &LocalRegistry, session: &Session<'_>) -> Attempt {
    let engine = &session.engine;
    let command = engine
        .command(&["run"])
        .arg("--detach")
        .flag("restart", "always")
        .flag("label", MADE_LABEL)
        .flag("name", &stated.name);
    let command = command.flag(
        "publish",
        format!("127.0.0.1:{}:{}", stated.port, LocalRegistry::INNER_PORT),
    );
    let outcome = run(command.arg(&stated.image).without_timeout());
    // One that could not get its port is left behind, half made.
    if outcome.is_err()
        && engine
            .inspect("container", &stated.name)?
            .as_ref()
            .is_some_and(is_ours)
    {
        run(engine
            .command(&["rm"])
            .arg("--force")
            .arg("--volumes")
            .arg(&stated.name))?;
    }
    outcome
}

fn is_ours(container: &Json) -> bool {
    container["Config"]["Labels"].get(MADE_LABEL).is_some()
}

fn run(command: Program<'_>) -> Attempt {
    Ok(command.run().map(drop)?)
}
