//! The `docker` command.

use serde_json::{Value, json};

use super::{Answer, Arguments, Container, Engine, Pid, Subject, Verb, node};
use crate::cluster::system::Invocation;

pub fn run(engine: &mut Engine, pid: Pid, all: &[String], call: &Invocation) -> Answer {
    let arguments = Arguments::new(all);
    let done = |()| String::new();
    match arguments.words[..] {
        ["-v"] => Ok("Docker version 28.0.0".into()),
        ["info"] => {
            Ok(json!({"Name": "here", "NCPU": 8, "MemTotal": 16_u64 << 30, "DockerRootDir": "/docker", "ServerVersion": "28.0.0"}).to_string())
        }
        ["ps"] => Ok(list(engine, &arguments)),
        ["container", "inspect", ref names @ ..] => {
            let found: Result<Vec<Value>, String> =
                names.iter().map(|name| Ok(describe(engine.container(name)?))).collect();
            Ok(Value::from(found?).to_string())
        }
        ["image", "inspect", name] => {
            let id = engine.images.get(name).ok_or(format!("Error response from daemon: No such image: {name}"))?;
            Ok(json!([{"Id": id}]).to_string())
        }
        ["pull", name] => engine.pull(name).map(done),
        ["save", ref names @ ..] => {
            let images: Vec<_> = names.iter().map(|name| (*name, engine.images[*name].as_str())).collect();
            std::fs::write(arguments.get("output").unwrap(), node::archive(&images)).unwrap();
            Ok(String::new())
        }
        ["network", ..] => network(engine, pid, &arguments),
        ["run", image] if arguments.get("privileged").is_some() => run_worker(engine, pid, image, &arguments).map(done),
        ["run", image, _seconds] => engine.run(Container {
            name: arguments.get("name").unwrap().into(),
            image: image.into(),
            networks: vec![arguments.get("network").unwrap().into()],
            maker: Some(pid),
            ..Container::default()
        }).map(done),
        ["run", image] => {
            let ports = arguments
                .get("publish")
                .unwrap()
                .split(':')
                .skip(1)
                .map(|port| port.parse().unwrap())
                .collect::<Vec<_>>();
            let container = Container {
                name: arguments.get("name").unwrap().into(),
                image: image.into(),
                labels: arguments.all("label").into_iter().map(|key| (key.into(), String::new())).collect(),
                networks: vec!["bridge".into()],
                ports: vec![(ports[0], ports[1])],
                maker: Some(pid),
                ..Container::default()
            };
            engine.run(container).map(done)
        }
        ["create", image] => {
            let name = arguments.get("name").unwrap();
            engine.run(Container {
                name: name.into(),
                image: image.into(),
                labels: [(arguments.get("label").unwrap().into(), String::new())].into(),
                networks: vec!["bridge".into()],
                maker: Some(pid),
                ..Container::default()
            })?;
            engine.container(name)?.is_running = false;
            Ok(String::new())
        }
        // An image's ID is its Dockerfile's text, in hexadecimal.
        ["build", context] => {
            let text = std::fs::read(format!("{context}/Dockerfile")).map_err(|_| "ERROR: failed to read dockerfile\nexit status: 1")?;
            let id = text.iter().map(|byte| format!("{byte:02x}")).collect::<Vec<_>>().concat();
            engine.images.insert(arguments.get("tag").unwrap().into(), format!("sha256:{id}"));
            Ok(String::new())
        }
        ["cp", source, target] => copy(engine, pid, source, target),
        [verb @ ("start" | "unpause" | "pause" | "stop" | "kill"), ref names @ ..] => {
            for name in names {
                let container = engine.change(pid, name)?;
                match verb {
                    "start" => engine.start(name)?,
                    "stop" | "kill" => container.halt(),
                    _ => container.is_paused = verb == "pause",
                }
            }
            engine.monitor_nodes();
            Ok(String::new())
        }
        ["rm", name] => match engine.container(name)?.cluster().map(String::from) {
            Some(cluster) => engine.resize(pid, &cluster, |engine| engine.remove(None, name)).map(done),
            None => engine.remove(Some(pid), name).map(done),
        },
        ["logs", _] => Ok("Reached target Multi-User System.".into()),
        ["exec", ..] => {
            let name = all.iter().skip(1).position(|word| !word.starts_with("--")).unwrap() + 1;
            node::exec(engine, pid, &all[name], &all[name + 1..], call)
        }
        _ => panic!("the world does not know: docker {all:?}"),
    }
}

fn run_worker(
    engine: &mut Engine,
    pid: Pid,
    image: &str,
    arguments: &Arguments<'_>,
) -> Result<(), String> {
    let mut worker = Container {
        name: arguments.get("name").unwrap().into(),
        image: image.into(),
        networks: vec![arguments.get("network").unwrap().into()],
        binds: arguments
            .all("volume")
            .into_iter()
            .filter(|bind| bind.contains(':'))
            .map(String::from)
            .collect(),
        ..Container::default()
    };
    for label in arguments.all("label") {
        let (key, value) = label.split_once('=').unwrap_or((label, ""));
        worker.labels.insert(key.into(), value.into());
    }
    for mapping in arguments.all("publish") {
        let numbers: Vec<u16> = mapping
            .split([':', '/'])
            .filter_map(|part| part.parse().ok())
            .collect();
        worker.ports.push((numbers[0], numbers[1]));
    }
    worker
        .files
        .insert("/etc/containerd/config.toml".into(), "version = 2".into());
    let cluster = worker.cluster().unwrap().to_owned();
    worker.maker = engine.container(&format!("{cluster}-control-plane"))?.maker;
    engine.resize(pid, &cluster, |engine| engine.run(worker))
}

fn copy(engine: &mut Engine, pid: Pid, source: &str, target: &str) -> Answer {
    if let Some((name, path)) = target.split_once(':') {
        let text = std::fs::read_to_string(source).unwrap();
        engine.change(pid, name)?.files.insert(path.into(), text);
        return Ok(String::new());
    }
    let (name, path) = source.split_once(':').unwrap();
    let missing =
        format!("Error response from daemon: Could not find the file {path} in container {name}");
    let text = engine.container(name)?.files.get(path).ok_or(missing)?;
    Ok(String::from_utf8(node::tar_of("file", text)).unwrap())
}

fn list(engine: &Engine, arguments: &Arguments<'_>) -> String {
    let matches =
        |container: &Container, filter: &str| match filter.split('=').collect::<Vec<_>>()[..] {
            ["label", key] => container.labels.contains_key(key),
            ["label", key, value] => container
                .labels
                .get(key)
                .is_some_and(|found| found == value),
            ["network", name] => container.networks.iter().any(|network| network == name),
            _ => panic!("the world does not know the filter {filter}"),
        };
    let mut lines = String::new();
    for container in &engine.containers {
        let is_shown = container.is_running || arguments.get("all").is_some();
        if is_shown
            && arguments
                .all("filter")
                .iter()
                .all(|filter| matches(container, filter))
        {
            let status = if container.is_running {
                "Up 1 second"
            } else {
                "Exited (0) 1 second ago"
            };
            let format = arguments.get("format").unwrap_or(&container.id);
            lines += &format
                .replace("{{.Names}}", &container.name)
                .replace("{{.Status}}", status);
            lines.push('\n');
        }
    }
    lines
}

fn describe(container: &Container) -> Value {
    let binding = |(host, own): &(u16, u16)| {
        (
            format!("{own}/tcp"),
            json!([{"HostIp": "0.0.0.0", "HostPort": host.to_string()}]),
        )
    };
    let ports: Value = container.ports.iter().map(binding).collect();
    let networks: Value = container
        .networks
        .iter()
        .map(|name| {
            (
                name,
                json!({"IPAddress": container.address.filter(|_| container.is_running)}),
            )
        })
        .collect();
    json!({
        "Id": container.id,
        "Name": format!("/{}", container.name),
        "Image": container.image,
        "Created": "2026-01-01T10:00:00.123456789Z",
        "State": {"Running": container.is_running, "Paused": container.is_paused},
        "Config": {"Image": container.image, "Labels": container.labels},
        "HostConfig": {"NetworkMode": container.networks.first(), "Binds": container.binds, "PortBindings": ports},
        "NetworkSettings": {"Networks": networks, "Ports": ports},
    })
}

fn network(engine: &mut Engine, pid: Pid, arguments: &Arguments<'_>) -> Answer {
    let owned = |flag| arguments.all(flag).into_iter().map(String::from).collect();
    let (verb, name) = (
        arguments.words[1],
        arguments.words.get(2).copied().unwrap_or_default(),
    );
    let found = engine.networks.get(name).cloned();
    match (verb, found) {
        ("ls", _) => {
            let label = arguments
                .get("filter")
                .unwrap()
                .strip_prefix("label=")
                .unwrap();
            let labelled = engine
                .networks
                .iter()
                .filter(|(_, network)| network.labels.iter().any(|own| own == label));
            return Ok(labelled
                .map(|(name, _)| name.as_str())
                .collect::<Vec<_>>()
                .join("\n"));
        }
        ("create", None) => engine.create_network(Some(pid), name, owned("subnet"), owned("label")),
        ("create", Some(_)) => {
            return Err(format!(
                "Error response from daemon: network with name {name} already exists"
            ));
        }
        (_, None) => {
            return Err(format!(
                "Error response from daemon: network {name} not found"
            ));
        }
        ("inspect", Some(network)) => {
            let subnets: Vec<Value> = network
                .subnets
                .iter()
                .map(|subnet| json!({"Subnet": subnet}))
                .collect();
            return Ok(json!([{"IPAM": {"Config": subnets}, "Options": {}}]).to_string());
        }
        ("connect", Some(_)) => {
            let container = engine.change(pid, arguments.words[3])?;
            if container.networks.iter().any(|own| own == name) {
                return Err(format!(
                    "Error response from daemon: endpoint already exists in network {name}"
                ));
            }
            container.networks.push(name.into());
        }
        ("disconnect", Some(_)) => engine
            .change(pid, arguments.words[3])?
            .networks
            .retain(|own| own != name),
        // Docker minds only containers that run.
        ("rm", Some(network)) => {
            if engine
                .containers
                .iter()
                .any(|each| each.is_running && each.networks.iter().any(|own| own == name))
            {
                return Err(format!(
                    "Error response from daemon: error while removing network: network {name} has active endpoints"
                ));
            }
            engine.note(
                Some(pid),
                Verb::Delete,
                Subject::Network(name.into()),
                network.maker,
            );
            engine.networks.remove(name);
        }
        _ => panic!("the world does not know: docker network {verb}"),
    }
    Ok(String::new())
}
