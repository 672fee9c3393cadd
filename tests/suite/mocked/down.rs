use super::Mock;
use crate::support::{Ran, assert_has};

#[test]
fn down_needs_only_a_name() {
    let mock = Mock::piped();
    assert_eq!(
        mock.write("topology.yaml", "name: t\npools: ${UNSET}")
            .run(&["down"])
            .stderr,
        "Deleted cluster \"t\".\n"
    );
    mock.remove("topology.yaml")
        .run(&["down", "--name", "t"])
        .ok();
    assert_has(&mock.run(&["down"]).fails(1), "pass --name");
    mock.write("topology.yaml", "pools: {w: 1}")
        .run(&["down"])
        .ok();
    assert_eq!(mock.calls("kind delete cluster --name=kind\n"), 1);
}

#[test]
fn a_file_that_is_named_settles_what_a_name_means() {
    let mock = Mock::piped();
    mock.write("topology.yaml", "clusters: {east: {}}")
        .run(&["down", "topology.yaml", "--name", "t"])
        .ok();
    assert_eq!(
        (
            mock.calls("kind delete"),
            mock.calls("kind delete cluster --name=t-east")
        ),
        (1, 1)
    );
    mock.write("topology.yaml", "clustres: {east: {}}")
        .run(&["down", "topology.yaml", "--name", "t"])
        .fails(1);
    mock.remove("topology.yaml")
        .run(&["down", "topology.yaml", "--name", "t"])
        .ok();
    assert_eq!(
        (
            mock.calls("kind delete"),
            mock.calls("kind delete cluster --name=t\n")
        ),
        (2, 1)
    );
}

#[test]
fn a_kind_that_cannot_list_still_deletes() {
    let mock = Mock::piped();
    assert_has(
        &mock
            .fault("kind get clusters", "always")
            .run(&["up"])
            .fails(1),
        "already exists",
    );
    mock.fault("kind get*", "always").run(&["down"]).ok();
    assert!(!mock.has("cluster"));
}

#[test]
fn no_mistaken_down_reaches_kind() {
    let mistakes: [(&str, &[&str]); 11] = [
        ("name: ''", &[]),
        ("nmae: e2e", &[]),
        ("name: E2E", &[]),
        ("name: ${N}", &["--var", "N="]),
        ("name: [e2e]", &[]),
        ("name: ${UNSET}", &[]),
        ("pools:\n  name: e2e", &[]),
        ("name: base", &["topology.yaml", "typo.yaml"]),
        ("pools: {w: 1}", &["--name", ""]),
        ("name: e2e", &["--name", " "]),
        ("{apiVersion: v2, name: chart}", &[]),
    ];
    for (topology, arguments) in mistakes {
        let mock = Mock::new();
        mock.write("topology.yaml", topology)
            .write("typo.yaml", "Name: other")
            .run(&[&["down"], arguments].concat())
            .fails(1);
        assert_eq!(mock.calls("kind"), 0, "{topology}");
    }
}

#[test]
fn down_takes_the_name_that_up_would() {
    let down = |topology: &str| {
        let mock = Mock::new();
        Ran::of(
            mock.write("topology.yaml", topology)
                .command(&["down"])
                .env("KIND_CLUSTER_NAME", "ci"),
        );
        mock.0
            .read("calls")
            .split_once("delete cluster --name=")
            .map(|(_, name)| name.trim().to_owned())
    };
    assert_eq!(
        down("name: ${KIND_CLUSTER_NAME}-manager").unwrap(),
        "ci-manager"
    );
    assert_eq!(
        [down("name: file").unwrap(), down("[broken").unwrap()],
        ["ci"; 2]
    );
    for slip in [
        "nmae: ${KIND_CLUSTER_NAME}-a",
        "name: ${KIND_CLUSTER_NAM}-a",
        "name: $KIND_CLUSTER_NAME-a",
    ] {
        assert_eq!(down(slip), None, "{slip}");
    }
}

#[test]
fn prune_needs_no_topology_and_orphans_reads_none() {
    let mock = Mock::piped();
    assert_has(
        &Ran::of(
            mock.command(&["down", "--orphans"])
                .env("KIND_CLUSTER_NAME", "t"),
        )
        .stderr,
        "No orphaned cluster",
    );
    for more in [
        &["--name", "t"][..],
        &["topology.yaml"],
        &["--cluster", "a"],
    ] {
        assert_has(
            &mock.run(&[&["down", "--orphans"], more].concat()).fails(2),
            "cannot be used with",
        );
    }
    assert_has(
        &mock
            .remove("topology.yaml")
            .run(&["down", "--prune"])
            .stderr,
        "no unused registry",
    );
    mock.run(&["down", "--prune", "absent.yaml"]).fails(1);
    assert_eq!(mock.calls("kind delete"), 0);
}

#[test]
fn an_owner_must_be_running() {
    let mock = Mock::new();
    assert_has(
        &mock.run(&["up", "--owner", "0"]).fails(2),
        "there is no process 0",
    );
    assert_eq!(mock.calls("kind create"), 0);
}
