//! KWOK, as a pod on the host network of the first control plane, where it needs no CNI and no RBAC.

use serde_json::{Value as Json, json};

use super::setup::hindrances;
use crate::base::common::Role;
use crate::base::error::Error;
use crate::base::k8s::kwok;
use crate::cluster::fleet::ManagerFlags;
use crate::cluster::images;
use crate::cluster::kubectl::{Kubectl, List};
use crate::cluster::session::{Attempt, Session, Setback, wait_for};
use crate::compile::plan::PlannedNode;
use crate::topology::layout::provisioning::ImageLoad;

const NAME: &str = "kwok-controller";
const PODS: &str = "/api/v1/namespaces/kube-system/pods";
const LEASES: &str = "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases";
const KUBECONFIG: &str = "/etc/kubernetes/admin.conf";
const BOOT_TIME: &str = r#"date -u -d "$(systemctl show containerd --property=ExecMainStartTimestamp --value)" +%FT%TZ"#;
/// Two cores bear this many, and are swamped by five times as many.
const RENEWALS_A_SECOND: u64 = 100;

pub(super) fn attempt(image: &str, session: &mut Session<'_>) -> Attempt {
    let plan = session.plan;
    let Some(host) = plan
        .nodes
        .iter()
        .find(|node| node.role == Role::ControlPlane)
    else {
        return Ok(());
    };
    let found = find(&session.kubectl)?;
    if let Some(pod) = found
        .as_ref()
        .filter(|_| session.seen.has_started_simulator)
    {
        return wait_until_running(pod, image);
    }
    let lease = kwok::lease_seconds(ManagerFlags::read(&session.kubectl)?.grace_seconds());
    if plan.simulated.len() as u64 * 4 > RENEWALS_A_SECOND * lease {
        session.warn(format!(
            "KWOK must renew {} leases every {} s, which may swamp the API server; a new cluster gets a longer `node-monitor-grace-period`, unless that is stated",
            plan.simulated.len(),
            lease / 4
        ));
    }
    let wanted = pod(image, lease, host);
    if let Some(found) = &found {
        if found["metadata"]["labels"][kwok::LABEL].is_null() {
            return Err(Error::NameTaken(format!(
                "kube-system has a pod {NAME} that kind-config did not make"
            ))
            .into());
        }
        let booted = session
            .engine
            .script(&host.container, BOOT_TIME, &[])
            .run()
            .map_err(Setback::may_pass)?;
        if is_current(found, &wanted, booted.trim()) {
            return Ok(());
        }
    }
    session.change(&format!("start the simulator {image}"), |session| {
        load(image, host, session)?;
        if !session.is_ours() {
            stop(&session.kubectl)?;
        }
        session.kubectl.create_all(&[wanted])
    })?;
    session.seen.has_started_simulator = true;
    wait_for(Vec::from_iter(
        (!session.is_dry_run).then(|| "the simulator".into()),
    ))
}

/// Nodes are created Ready, so only a lease shows that KWOK works.
pub(super) fn has_taken_over(session: &Session<'_>) -> Attempt {
    let (Some(image), Some(first)) = (
        &session.plan.simulator,
        session.plan.simulated.iter().map(|node| &node.name).min(),
    ) else {
        return Ok(());
    };
    if session.kubectl.has(&format!("{LEASES}/{first}"))? {
        return Ok(());
    }
    find(&session.kubectl)?.map_or(Ok(()), |pod| wait_until_running(&pod, image))?;
    wait_for(vec![format!("the simulator to take {first} over")])
}

fn find(kubectl: &Kubectl<'_>) -> Attempt<Option<Json>> {
    let List::<Json> { items } =
        kubectl.get(&format!("{PODS}?fieldSelector=metadata.name%3D{NAME}"))?;
    Ok(items.into_iter().next())
}

fn pod(image: &str, lease: u64, host: &PlannedNode) -> Json {
    let (key, value) = kwok::MARK;
    json!({
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": NAME, "namespace": "kube-system", "labels": {"app": NAME, kwok::LABEL: "controller"}},
        "spec": {
            "nodeName": host.name,
            "hostNetwork": true,
            "tolerations": [{"operator": "Exists"}],
            "priorityClassName": "system-node-critical",
            "automountServiceAccountToken": false,
            "terminationGracePeriodSeconds": 1,
            "securityContext": {"runAsUser": 0},
            "volumes": [{"name": "kubeconfig", "hostPath": {"path": KUBECONFIG, "type": "File"}}],
            "containers": [{
                "name": NAME,
                "image": image,
                "imagePullPolicy": "IfNotPresent",
                "args": [
                    format!("--kubeconfig={KUBECONFIG}"),
                    format!("--manage-nodes-with-annotation-selector={key}={value}"),
                    format!("--node-lease-duration-seconds={lease}"),
                ],
                "volumeMounts": [{"name": "kubeconfig", "mountPath": KUBECONFIG, "readOnly": true}],
                "terminationMessagePolicy": "FallbackToLogsOnError",
            }],
        },
    })
}

/// One that has restarted is a stranger to its own leases, and leaves their nodes alone until they end.
/// For a while after its node starts again, its status is that of before.
fn is_current(found: &Json, wanted: &Json, booted: &str) -> bool {
    let status = &found["status"]["containerStatuses"][0];
    let is_same = |field: &str| {
        found["spec"]["containers"][0][field] == wanted["spec"]["containers"][0][field]
    };
    is_same("image")
        && is_same("args")
        && status["restartCount"] == 0
        && status["state"]["running"]["startedAt"].as_str() >= Some(booted)
}

/// If the engine lacks it, the node pulls it.
fn load(image: &str, host: &PlannedNode, session: &Session<'_>) -> Attempt {
    let place = "simulator.image".into();
    let loads = [ImageLoad {
        source: image.into(),
        is_archive: false,
        pools: None,
        is_optional: true,
        place,
    }];
    let found = images::find(&loads, &session.engine)?;
    Ok(images::load(&found, &[(&host.container, None)], &session.engine, false).map(drop)?)
}

/// Deletes the pod, and the leases that it held, so that the next one takes the nodes over at once.
fn stop(kubectl: &Kubectl<'_>) -> Attempt {
    let delete = kubectl
        .command(&["delete", "pod"])
        .arg(NAME)
        .flag("namespace", "kube-system");
    delete
        .arg("--ignore-not-found")
        .run()
        .map_err(Setback::may_pass)?;
    let nodes = kubectl.nodes()?;
    let ours = crate::cluster::fleet::names_of_ours(&nodes);
    let List::<Json> { items } = kubectl.get(LEASES)?;
    let held = items
        .iter()
        .filter_map(|lease| lease["metadata"]["name"].as_str())
        .filter(|name| ours.contains(name));
    let lease = |name| json!({"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": {"name": name, "namespace": "kube-node-lease"}});
    let held: Vec<Json> = held.map(lease).collect();
    let batches: Vec<&[Json]> = held.chunks(super::simulate::BATCH).collect();
    kubectl
        .executor
        .each(&batches, |leases| kubectl.delete_all(leases))
        .into_iter()
        .collect()
}

fn wait_until_running(pod: &Json, image: &str) -> Attempt {
    let status = &pod["status"]["containerStatuses"][0];
    let ended = [
        &status["state"]["terminated"],
        &status["lastState"]["terminated"],
    ]
    .into_iter()
    .find(|state| state.is_object());
    let output = match (ended, status["state"]["waiting"]["reason"].as_str()) {
        (Some(state), _) => {
            format!(
                "it exited with {}: {}",
                state["exitCode"],
                state["message"].as_str().unwrap_or_default().trim()
            )
        }
        (_, Some("ImagePullBackOff" | "InvalidImageName" | "CreateContainerError")) => {
            format!("it cannot start{}", hindrances(pod))
        }
        _ if status["state"]["running"].is_object() => return Ok(()),
        _ => return wait_for(vec![format!("the simulator{}", hindrances(pod))]),
    };
    let help = "check `simulator.image`: it must be KWOK v0.7, and in the engine or where the node can pull it";
    Err(Error::Program {
        command: format!("the simulator {image}"),
        output,
        help,
        was_shown: false,
    }
    .into())
}
