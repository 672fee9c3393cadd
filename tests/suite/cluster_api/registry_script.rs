//! The script that points containerd at `certs.d`, on configs as machine images have them.

use crate::support::{Ran, Sandbox, root};

const SETTING: &str = "  config_path = \"/etc/containerd/certs.d\"\n";

/// Returns the config after the script has run twice, and how often it restarted containerd.
fn edited(config: &str) -> (String, usize) {
    let script =
        std::fs::read_to_string(root().join("templates/set-registry-config-path.sh")).unwrap();
    let script = script
        .replace("/etc/containerd/config.toml", "config.toml")
        .replace("mkdir -p /etc/containerd", "")
        .replace("systemctl", "echo");
    let sandbox = Sandbox::new()
        .file("script", script)
        .file("config.toml", config);
    let printed = Ran::of(&mut sandbox.shell("sh script; sh script")).ok();
    (
        sandbox.read("config.toml"),
        printed.matches("restart containerd").count(),
    )
}

#[test]
fn the_setting_is_added_once_in_the_table_of_the_configs_version() {
    let old = "[plugins.\"io.containerd.grpc.v1.cri\".registry]\n";
    let new = "[plugins.\"io.containerd.cri.v1.images\".registry]\n";
    assert_eq!(edited(""), (format!("version = 2\n\n{old}{SETTING}"), 1));
    assert_eq!(
        edited("version = 3\n"),
        (format!("version = 3\n\n{new}{SETTING}"), 1)
    );

    let table = "version = 3\n  [plugins.'io.containerd.cri.v1.images'.registry]\n";
    let rest = "[plugins.'io.containerd.transfer.v1.local']\n  config_path = ''\n";
    assert_eq!(
        edited(&format!("{table}    config_path = ''\n{rest}")),
        (format!("{table}{SETTING}{rest}"), 1)
    );

    let ready = format!(
        "version = 2\n{old}  config_path = \"/etc/containerd/certs.d:/etc/docker/certs.d\"\n"
    );
    assert_eq!(edited(&ready), (ready.clone(), 0));
}
