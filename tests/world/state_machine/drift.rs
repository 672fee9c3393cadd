//! Changes a cluster behind our back, and sees that `verify` reports it and `up --reuse` restores it.

use serde_json::{Value, json};

use super::Tally;
use super::invariants::{Verdict, require};
use super::model::Typed;
use crate::Existing;
use crate::world::fake::api_server::COREFILE;
use crate::world::fake::node::{SETTINGS, SYSCTL_DEFAULT};
use crate::world::fake::{Engine, Pid, World};
use crate::world::invoke::{Command, StartFlags};

const DRIFT: &str = "verify reports what is changed behind our back, and up --reuse restores it";
const TAINT: &str = "removed a taint";

/// What one change did, as seen in the world and not through the library. It is null where there is nothing to change.
type Tamper = fn(&mut Engine, &str, bool) -> Value;

/// Each has its name, and a word without which a topology does not ask for it.
const TAMPERS: [(&str, &str, Tamper); 21] = [
    (
        "rebuilt an image",
        r#""kind":"Pod""#,
        |engine, name, acts| {
            let pod = field(
                engine,
                name,
                "/api/v1/namespaces/default/pods/app",
                "/status/containerStatuses/0/imageID",
                false,
            );
            let id = engine.images.get_mut("app:dev").unwrap();
            let runs_it = pod.as_str().map(|running| running == id);
            if acts {
                id.push('0');
            }
            json!(runs_it)
        },
    ),
    ("deleted a chart's object", "helm", |engine, name, acts| {
        object(engine, name, "/api/v1/namespaces/shop/configmaps/web", acts)
    }),
    (
        "deleted a manifest's object",
        "freeRange",
        |engine, name, acts| {
            object(
                engine,
                name,
                "/api/v1/namespaces/shop/configmaps/range",
                acts,
            )
        },
    ),
    ("edited the Corefile", "coreDNS", |engine, name, acts| {
        let objects = &mut engine.api_servers.get_mut(name).unwrap().objects;
        let corefile = &mut objects
            .get_mut("/api/v1/namespaces/kube-system/configmaps/coredns")
            .unwrap()["data"]["Corefile"];
        let before = corefile.clone();
        if acts {
            *corefile = COREFILE.into();
        }
        before
    }),
    ("stopped a cache", "cache", |engine, _, acts| {
        let cache = engine
            .containers
            .iter()
            .find(|each| each.name.contains("-cache-"));
        stop(engine, &cache.unwrap().name.clone(), acts)
    }),
    ("removed a label", "", |engine, name, acts| {
        field(
            engine,
            name,
            &node(name, "control-plane"),
            "/metadata/labels/kind-config~1pool",
            acts,
        )
    }),
    (
        "removed an annotation",
        "pool.name",
        |engine, name, acts| {
            field(
                engine,
                name,
                &node(name, "worker"),
                "/metadata/annotations/note",
                acts,
            )
        },
    ),
    (TAINT, "spot", |engine, name, acts| {
        field(engine, name, &node(name, "worker"), "/spec/taints/0", acts)["key"].take()
    }),
    ("removed a resource", "gpu", |engine, name, acts| {
        field(
            engine,
            name,
            &node(name, "worker"),
            "/status/allocatable/example.com~1gpu",
            acts,
        )
    }),
    ("removed a capacity", "gpu", |engine, name, acts| {
        field(
            engine,
            name,
            &node(name, "worker"),
            "/status/capacity/example.com~1gpu",
            acts,
        )
    }),
    (
        "edited an applied object",
        "configmap/settings",
        |engine, name, acts| field(engine, name, SETTINGS, "/data/mode", acts),
    ),
    (
        "deleted an applied object",
        "configmap/settings",
        |engine, name, acts| object(engine, name, SETTINGS, acts),
    ),
    (
        "deleted a simulated node",
        "simulated",
        |engine, name, acts| object(engine, name, "/api/v1/nodes/many", acts),
    ),
    (
        "deleted the simulator",
        "simulated",
        |engine, name, acts| {
            object(
                engine,
                name,
                "/api/v1/namespaces/kube-system/pods/kwok-controller",
                acts,
            )
        },
    ),
    (
        "deleted the registry's announcement",
        "localRegistry",
        |engine, name, acts| {
            object(
                engine,
                name,
                "/api/v1/namespaces/kube-public/configmaps/local-registry-hosting",
                acts,
            )
        },
    ),
    ("removed an image", "app:dev", |engine, name, acts| {
        let images = &mut engine
            .container(&format!("{name}-control-plane"))
            .unwrap()
            .images;
        let before = json!(images.get("docker.io/library/app:dev"));
        images.retain(|_, _| !acts);
        before
    }),
    ("changed a sysctl", "sysctls", |engine, name, acts| {
        let sysctls = &mut engine
            .container(&format!("{name}-control-plane"))
            .unwrap()
            .sysctls;
        let before = json!(sysctls);
        sysctls
            .values_mut()
            .filter(|_| acts)
            .for_each(|value| *value = format!("{SYSCTL_DEFAULT}0"));
        before
    }),
    (
        "left an extra network",
        "extraNetworks",
        |engine, name, acts| {
            let networks = &mut engine
                .container(&format!("{name}-control-plane"))
                .unwrap()
                .networks;
            let before = json!(networks);
            networks.retain(|network| !acts || network != "extra");
            before
        },
    ),
    ("deleted a Node", "", |engine, name, acts| {
        let path = node(name, "control-plane");
        let objects = &mut engine.api_servers.get_mut(name).unwrap().objects;
        let before = objects
            .get(&path)
            .map(|node| node["metadata"]["labels"].clone());
        objects.retain(|own, _| !acts || *own != path);
        before.unwrap_or_default()
    }),
    ("stopped a node", "", |engine, name, acts| {
        let last = engine.nodes(name).last().unwrap().name.clone();
        stop(engine, &last, acts)
    }),
    (
        "stopped the registry",
        "localRegistry",
        |engine, _, acts| stop(engine, "kind-registry", acts),
    ),
];

fn node(cluster: &str, ending: &str) -> String {
    format!("/api/v1/nodes/{cluster}-{ending}")
}

/// Reads an object's field, and removes it if `acts`.
fn field(engine: &mut Engine, cluster: &str, path: &str, pointer: &str, acts: bool) -> Value {
    let Some(object) = engine
        .api_servers
        .get_mut(cluster)
        .unwrap()
        .objects
        .get_mut(path)
    else {
        return Value::Null;
    };
    let before = object.pointer(pointer).cloned().unwrap_or_default();
    if acts {
        let removal: json_patch::Patch =
            serde_json::from_value(json!([{"op": "remove", "path": pointer}])).unwrap();
        json_patch::patch(object, &removal).unwrap();
    }
    before
}

fn object(engine: &mut Engine, cluster: &str, path: &str, acts: bool) -> Value {
    let objects = &mut engine.api_servers.get_mut(cluster).unwrap().objects;
    let before = objects.get(path).map_or(Value::Null, |object| {
        json!([object["kind"], object["data"]])
    });
    objects.retain(|own, _| !acts || own != path);
    before
}

fn stop(engine: &mut Engine, name: &str, acts: bool) -> Value {
    let container = engine.container(name).unwrap();
    let before = json!([container.is_running, container.sysctls]);
    if acts {
        container.is_running = false;
        container.sysctls.clear();
    }
    before
}

/// Makes one change to a cluster that `up` has just finished. The PID of that `up` chooses which.
pub fn is_seen_and_restored(world: &World, up: &Typed, pid: Pid, tally: &mut Tally) -> Verdict {
    let cluster = up.naming.targets().remove(0);
    let mut possible = TAMPERS.to_vec();
    possible.retain(|(_, word, tamper)| {
        up.input.topology.contains(word) && !tamper(&mut world.engine(), &cluster, false).is_null()
    });
    // What only some topologies have gets three times the chance.
    for each in possible.clone() {
        if !each.1.is_empty() {
            possible.extend([each; 2]);
        }
    }
    let (what, _, tamper) = possible[(pid as usize + up.input.topology.len()) % possible.len()];
    let before = tamper(&mut world.engine(), &cluster, true);
    *tally.entry(what).or_default() += 1;

    let verdict = world.invoke(&Command::Verify, &up.input).outcome;
    let is_reported = match &verdict {
        Some(Ok(differences)) => !differences.is_empty(),
        // With its only control plane stopped, a cluster cannot be seen at all.
        other => format!("{other:?}").contains(&format!("not running: {cluster}-control-plane")),
    };
    require(is_reported, DRIFT, || {
        format!("{what}: verify gave {verdict:?}")
    })?;

    let server = up.start_flags().unwrap().server;
    let mut repair = world.invoke(
        &Command::Up(StartFlags {
            server,
            ..StartFlags::existing(Existing::Reuse)
        }),
        &up.input,
    );
    // A controller may remove a taint on purpose, so `up` only warns, and names the command that restores it.
    if what == TAINT && repair.progress.contains("`kind-config apply --taints`") {
        repair = world.invoke(
            &Command::Apply {
                dry_run: false,
                taints: true,
                rerun: false,
            },
            &up.input,
        );
    }
    let after = tamper(&mut world.engine(), &cluster, false);
    let mut steps = std::mem::take(&mut world.engine().steps);
    steps.retain(|words| !words.contains(&"always".into()));
    require(
        repair.is_ok() && after == before && steps.is_empty(),
        DRIFT,
        || format!("{what}: {before} became {after}, and {steps:?} ran again: {repair:?}"),
    )?;

    let verdict = world.invoke(&Command::Verify, &up.input).outcome;
    world.engine().journal.clear();
    let agrees = matches!(&verdict, Some(Ok(differences)) if differences.is_empty());
    require(agrees, DRIFT, || {
        format!("{what}: after the repair, verify gave {verdict:?}")
    })
}
