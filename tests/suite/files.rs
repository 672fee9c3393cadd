//! Side files, and writes that fail.

use std::process::Stdio;

use crate::support::{Ran, Sandbox, assert_has};

const STATE: &str = ".local/state/kind-config";
const TOPOLOGY: &str = "registries: {a.test: {mirrors: ['http://m']}, b.test: {skipVerify: true}}";

#[test]
fn only_generate_writes_them_and_only_if_they_are_needed() {
    let sandbox = Sandbox::with(TOPOLOGY)
        .file("plain.yaml", "pools: {w: 1}")
        .file("bad.yaml", "name: A");
    for command in ["plan", "check", "patches"] {
        sandbox.run(&[command]).ok();
    }
    sandbox.run(&["generate", "plain.yaml"]).ok();
    sandbox
        .run(&["generate", "topology.yaml", "bad.yaml"])
        .fails(1);
    assert_eq!(
        sandbox.list(""),
        ["bad.yaml", "plain.yaml", "topology.yaml"]
    );
}

#[test]
fn runs_at_once_agree_and_leave_one_whole_folder() {
    let sandbox = Sandbox::with(TOPOLOGY);
    let children: Vec<_> = (0..16)
        .map(|_| {
            sandbox
                .command(&["generate"])
                .stdout(Stdio::piped())
                .spawn()
                .unwrap()
        })
        .collect();
    let configs: Vec<String> = children
        .into_iter()
        .map(|child| Ran::from(child.wait_with_output().unwrap()).ok())
        .collect();
    assert!(configs.iter().all(|config| *config == configs[0]));
    let [folder] = &sandbox.list(STATE)[..] else {
        panic!("{:?}", sandbox.list(STATE))
    };
    assert_eq!(
        sandbox.list(&format!("{STATE}/{folder}")),
        ["a.test", "b.test"]
    );
}

#[test]
fn a_damaged_folder_is_mended() {
    let sandbox = Sandbox::with(TOPOLOGY);
    sandbox.run(&["generate", "--files-dir", "side"]).ok();
    let [one, other] =
        ["a", "b"].map(|host| format!("side/{}/{host}.test/hosts.toml", sandbox.list("side")[0]));
    let whole = [sandbox.read(&one), sandbox.read(&other)];
    std::fs::remove_dir_all(sandbox.path(&other).parent().unwrap()).unwrap();
    let sandbox = sandbox.file(&one, "[ho");
    sandbox.run(&["generate", "--files-dir", "side"]).ok();
    assert_eq!([sandbox.read(&one), sandbox.read(&other)], whole);
    assert_eq!(sandbox.list("side").len(), 1);
}

#[test]
fn an_unwritable_files_dir_is_status_3_with_no_config() {
    let sandbox = Sandbox::with(TOPOLOGY).file("taken", "");
    assert_has(
        &sandbox
            .run(&["generate", "--files-dir", "taken/side"])
            .fails(3),
        "cannot write",
    );
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_leaves_nothing_half_written() {
    let sandbox = Sandbox::with(TOPOLOGY).file("kind.yaml", crate::support::HEADER);
    // With no file allowed to grow, each write fails as it would on a full disk.
    for command in [
        "generate --files-dir out",
        "patches --out-dir out",
        "import kind.yaml --out out/t.yaml",
        "init out/t.yaml",
    ] {
        assert_has(
            &Ran::of(&mut sandbox.shell(&format!("ulimit -f 0; kind-config {command}"))).fails(3),
            "cannot write",
        );
        assert_eq!(sandbox.list("out"), [""; 0]);
    }
    assert_has(
        &Ran::of(&mut sandbox.shell("kind-config plan > /dev/full")).fails(3),
        "No space left",
    );
}

#[cfg(unix)]
#[test]
fn force_writes_through_links_and_pipes_and_keeps_the_mode() {
    let script = "
        echo old > private && chmod 600 private && ln -s private link && ln -s later dangling
        echo old > one && ln one other && mkfifo pipe
        for out in link dangling one; do kind-config import kind.yaml --force --out $out; done
        kind-config import kind.yaml --force --out pipe & cat pipe > piped; wait $!
        test -L link -a -L dangling -a -p pipe && ls -l private";
    let sandbox = Sandbox::new().file("kind.yaml", crate::support::HEADER);
    assert_has(&Ran::of(&mut sandbox.shell(script)).ok(), "-rw-------");
    for file in ["private", "later", "other", "piped"] {
        assert_has(&sandbox.read(file), "# Imported from");
    }
}

#[cfg(unix)]
#[test]
fn a_path_leaves_the_folder_that_its_file_is_really_in() {
    let sandbox = Sandbox::new()
        .file("real/deep/t.yaml", "allNodes: {mounts: ['../x:/x']}")
        .file("real/x", "");
    std::os::unix::fs::symlink("real/deep", sandbox.path("link")).unwrap();
    let plan = sandbox
        .run(&["plan", "--strict", "-o", "json", "link/t.yaml"])
        .json();
    assert_eq!(
        plan["nodes"][0]["mounts"][0]["hostPath"],
        sandbox.path("real/x").to_str().unwrap()
    );

    let config = format!(
        "{}nodes: [{{extraMounts: [{{hostPath: real/x, containerPath: /x}}]}}]",
        crate::support::HEADER
    );
    sandbox
        .pipe(&["import", "-", "--out", "link/new.yaml"], config)
        .ok();
    assert_has(&sandbox.read("real/deep/new.yaml"), "- ../x:/x");
}

#[cfg(target_os = "linux")]
#[test]
fn a_file_under_dev_shm_has_a_folder_and_a_descriptor_has_none() {
    let folder = tempfile::tempdir_in("/dev/shm").unwrap();
    let file = folder.path().join("t.yaml");
    std::fs::write(&file, "allNodes: {mounts: ['.:/x']}").unwrap();
    let sandbox = Sandbox::new();
    let source = |argument: &str| {
        let script = format!("kind-config plan -o json {argument} < '{}'", file.display());
        Ran::of(&mut sandbox.shell(&script)).json()["nodes"][0]["mounts"][0]["hostPath"].take()
    };
    assert_eq!(
        source(file.to_str().unwrap()),
        folder.path().to_str().unwrap()
    );
    assert_eq!(source("/dev/stdin"), sandbox.path("").to_str().unwrap());
}
