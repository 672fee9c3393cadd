//! Each step's call fails before its effect, after it, for good, or is interrupted.

use super::{Mock, TOPOLOGY, fresh_node};

/// Each step, a call that it makes, and whether a second attempt may make up for a failure of it.
const CREATING: [(&str, &str, bool); 10] = [
    ("find", "kind get clusters", true),
    ("find", "kubectl version*", true),
    ("create", "kind create*", false),
    (
        "connect, register, verify and ready",
        "kubectl*/nodes",
        true,
    ),
    ("side files", "docker exec*", true),
    ("marks", "kubectl patch*", true),
    ("record", "kubectl create*", true),
    ("admit", "kubectl*/serviceaccounts/default", true),
    ("admit", "kubectl*/pods*", true),
    ("export", "kind export*", true),
];

const REUSING: [(&str, &str); 6] = [
    ("find and connect", "kind get kubeconfig*"),
    ("resume", "docker start*"),
    ("compare", "kubectl get*configmaps*"),
    ("register", "kubectl*/healthz"),
    ("marks", "kubectl patch*"),
    ("record", "kubectl replace*"),
];

fn with_side_files() -> String {
    format!("{TOPOLOGY}\nregistries: {{a.test: {{}}}}")
}

fn is_whole(mock: &Mock) -> bool {
    mock.has("record.json") && mock.has(".kube/config") && mock.run(&["verify"]).status == Some(0)
}

fn create_with(fault: &str) {
    for (step, call, may_pass) in CREATING {
        let (mock, case) = (Mock::new(), format!("{fault} in {step}"));
        // An empty kubeconfig is left to kind.
        let ran = mock
            .write(".kube/config", "")
            .write("topology.yaml", &with_side_files())
            .fault(call, fault)
            .run(&["up", "--timeout", "0"]);
        assert!(
            fault == "always" || !mock.has("fault"),
            "{case}: the call was never made"
        );
        mock.remove("fault");
        match (fault, ran.status) {
            ("interrupt", status) => {
                assert_eq!((status, mock.has("cluster")), (Some(130), false), "{case}");
            }
            (_, Some(0)) => assert!(is_whole(&mock), "{case}"),
            (_, status) => {
                assert!(
                    fault == "always" || !may_pass,
                    "{case} cost the cluster: {}",
                    ran.stderr
                );
                assert_eq!((status, mock.has("cluster")), (Some(3), false), "{case}");
            }
        }
        mock.run(&["up", "--reuse"]).ok();
        assert!(is_whole(&mock), "{case}");
    }
}

#[test]
fn a_call_fails_before_its_effect() {
    create_with("before");
}

#[test]
fn a_call_fails_after_its_effect() {
    create_with("after");
}

#[test]
fn a_call_fails_for_good() {
    create_with("always");
}

#[test]
fn a_call_is_interrupted() {
    create_with("interrupt");
}

#[test]
fn no_fault_costs_a_cluster_that_was_there() {
    for fault in ["before", "after", "interrupt"] {
        for (step, call) in REUSING {
            let mock = Mock::started(&TOPOLOGY.replace("a: b", "a: b, other: x"));
            mock.write("topology.yaml", TOPOLOGY)
                .write("nodes.json", &fresh_node())
                .write("stopped", "");
            mock.fault(call, fault)
                .run(&["up", "--reuse", "--recreate", "--timeout", "2"]);
            assert!(
                !mock.has("fault"),
                "{fault} in {step}: the call was never made"
            );
            mock.run(&["up", "--reuse"]).ok();
            assert_eq!(
                (mock.calls("kind delete"), is_whole(&mock)),
                (0, true),
                "{fault} in {step}"
            );
        }
    }
}
