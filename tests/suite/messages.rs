//! What users read. The wrong examples in `docs/diagnostics.md` have their snapshots in `docs.rs`.

use crate::support::{HEADER, Sandbox};

#[test]
fn every_error_in_a_file_is_shown_in_one_run() {
    let topology = "\
name: Bad_Name
kubernetesVersion: 1.3
poolz: {}
allNodes:
  labels: {ok: fine, bad key: x, Example.com/a: x, long: -x}
pools:
  a: many
  b:
    count: -1
    role: wroker
    taints: [a=b, 'a:NoSchedul', {key: a, efect: NoSchedule}, {key: 'a b', effect: NoExecute}]
    ports: ['80:0', '::1:80:80', 80:80/icmp, 9-1:80]
    mounts: /data
    labels: [a=b]
";
    insta::assert_snapshot!(Sandbox::with(topology).run(&["generate"]).fails(1));
}

#[test]
fn a_diagnostic_points_into_the_layer_or_flag_that_caused_it() {
    let sandbox = Sandbox::with("pools:\n  a: {ports: ['80:80']}\n")
        .file("layers/more.yaml", "pools:\n  b:\n    ports: ['80:81']\n");
    insta::assert_snapshot!(
        sandbox
            .run(&[
                "generate",
                "topology.yaml",
                "layers/more.yaml",
                "--name",
                "UP"
            ])
            .fails(1)
    );
}

pub fn kind_issue_3355() -> String {
    HEADER.to_owned()
        + "\
nodes:
  - role: control-plane
  - role: control-plane
    labels:
      nginx-controller: true
    kubeadmConfigPatches:
      - |
        kind: InitConfiguration
        nodeRegistration:
          kubeletExtraArgs:
            node-labels: \"ingress-ready=true\"
  - role: control-plane
  - role: worker
"
}

#[test]
fn the_cure_for_a_misplaced_label_keeps_the_nodes_other_labels() {
    let ran = Sandbox::new()
        .file("kind.yaml", kind_issue_3355())
        .run(&["check", "kind.yaml"]);
    assert_eq!(ran.status, Some(0));
    insta::assert_snapshot!(ran.stderr);
}

#[test]
fn machine_formats_carry_the_place_the_loss_and_the_cure() {
    let sandbox = Sandbox::new().file("a,b.yaml", kind_issue_3355());
    let [json, github] =
        ["json", "github"].map(|format| sandbox.run(&["check", "-o", format, "a,b.yaml"]).ok());
    insta::assert_snapshot!(json + &github);
}

#[test]
fn a_file_of_the_wrong_sort_gets_one_message() {
    let sandbox = Sandbox::new()
        .file("kind.yaml", HEADER)
        .file("compose.yaml", "name: app\nservices: {}\nvolumes: {}\n")
        .file(
            "capi.yaml",
            "apiVersion: cluster.x-k8s.io/v1beta1\nkind: Cluster\nspec: {}\n",
        )
        .file("notes.txt", "some words\n")
        .file("folder/topology.yaml", "pools: {}\n");
    let runs = [
        ["generate", "kind.yaml"],
        ["check", "compose.yaml"],
        ["check", "capi.yaml"],
        ["plan", "notes.txt"],
        ["import", "folder/topology.yaml"],
        ["generate", "folder"],
    ];
    insta::assert_snapshot!(
        runs.map(|arguments| sandbox.run(&arguments).fails(1))
            .join("\n")
    );
}

#[test]
fn plan_as_json_has_the_documented_shape() {
    let topology = "\
name: e2e
pools:
  gpu:
    nodeName: gpu
    labels: {node-role.kubernetes.io/gpu: ''}
    taints: ['gpu=true:NoSchedule', 'spot:PreferNoSchedule']
    ports: ['8080:80']
    mounts: ['/:/host:ro']
    kubelet: {args: {max-pods: 50}}
";
    insta::assert_snapshot!(Sandbox::with(topology).run(&["plan", "-o", "json"]).ok());
}
