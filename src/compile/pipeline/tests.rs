//! The core as it is on Windows.

use std::path::{Path, PathBuf};

use crate::base::diagnostic::Source;
use crate::base::host::Host;
use crate::base::options::Options;
use crate::base::outcome::Outcome;
use crate::compile::plan::Plan;
use crate::kind::Target;

struct Windows;

impl Host for Windows {
    fn is_windows(&self) -> bool {
        true
    }
    fn variable(&self, _: &str) -> Option<String> {
        None
    }
    fn exists(&self, path: &Path) -> bool {
        !path.starts_with("/")
    }
    fn is_folder(&self, _: &Path) -> bool {
        false
    }
    fn link_target(&self, _: &Path) -> Option<PathBuf> {
        None
    }
    fn bytes(&self, _: &Path) -> Option<Vec<u8>> {
        None
    }
    fn working_folder(&self) -> Option<PathBuf> {
        Some(r"C:\work\app".into())
    }
    fn home_folder(&self) -> Option<PathBuf> {
        Some(r"C:\Users\me".into())
    }
}

fn plan(topology: &str) -> Outcome<Plan> {
    super::run(
        &[Source::new("t.yaml", topology).in_folder("hack")],
        &Options::default(),
        &Windows,
        |run| {
            let layers = run.layers()?;
            run.topology(layers, Target::default(), |model, _| Some(model.plan()))
        },
    )
}

fn mounts(topology: &str) -> Vec<String> {
    let (plan, warnings) = plan(topology).into_result().unwrap();
    assert_eq!(warnings.to_string(), "");
    plan.nodes[0]
        .mounts
        .iter()
        .map(ToString::to_string)
        .collect()
}

#[test]
fn each_form_of_a_path_is_mounted() {
    for (typed, meant) in [
        (r"C:\data:/data:ro", r"C:\data:/data:ro"),
        ("d:/data:/data", "d:/data:/data"),
        ("c:/data:ro", r"C:\work\app\hack\c:/data:ro"),
        (r"..\data:/data", r"C:\work\app\data:/data"),
        ("./a/b:/data", r"C:\work\app\hack\a\b:/data"),
        (r"~\data:/data", r"C:\Users\me\data:/data"),
        ("/var/run/docker.sock:/data", "/var/run/docker.sock:/data"),
        (r"\\server\share\a:/data", r"\\server\share\a:/data"),
    ] {
        assert_eq!(
            mounts(&format!("allNodes: {{mounts: ['{typed}']}}")),
            [meant]
        );
    }
}

#[test]
fn paths_in_a_node_have_slashes_and_side_files_no_colon() {
    let found = mounts(
        r"{apiServer: {files: {client-ca-file: 'pki\ca.crt'}}, registries: {'localhost:5001': {}}}",
    );
    assert_eq!(
        found[0],
        r"C:\work\app\hack\pki\ca.crt:/etc/kind-config/kube-apiserver/client-ca-file/ca.crt:ro"
    );
    assert!(
        found[1].starts_with(r"C:\Users\me\.local\state\kind-config\"),
        "{found:?}"
    );
    assert!(found[1].ends_with(
        "/localhost_5001_/hosts.toml:/etc/containerd/certs.d/localhost_5001_/hosts.toml:ro"
    ));
}

#[test]
fn a_colon_past_the_drive_is_refused() {
    assert!(
        plan(r"allNodes: {mounts: [{hostPath: 'C:\a:b', containerPath: /a}]}")
            .report
            .has_errors()
    );
    assert!(plan("registries: {'[::1]:5000': {}}").report.has_errors());
}
