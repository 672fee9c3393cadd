//! kubeadm in a node: the files that it and kind leave there, and the join of one more worker.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use super::api_server::path_of;
use super::{Answer, Container, Engine, Pid, kind};

const CONFIG: &str = "/kind/kubeadm.conf";
const TOKEN: &str = "/api/v1/namespaces/kube-system/secrets/bootstrap-token-abc123";
/// A self-signed certificate for 127.0.0.1 and 192.0.2.2, whose key was thrown away.
const CERTIFICATE: &str = "\
MIIBlTCCATugAwIBAgIUF/ECcPQYaRWRXr0jyYIl7SGQ+kQwCgYIKoZIzj0EAwIwDzENMAsGA1UEAwwEZXRjZDAeFw0yNzAxMDEw\
NzM4MjFaFw0yNzAxMDIwNzM4MjFaMA8xDTALBgNVBAMMBGV0Y2QwWTATBgcqhkjOPQIBBggqhkjOPQMBBwNCAAQptzbZptZZfdWE\
Db+frWbYov4dyLFTIjLYXwJiDLuEpuMTNS4Q+FSdpZ4zWQ+WinlhzXZBIKzgxL5hXWdiBZh2o3UwczAdBgNVHQ4EFgQUylFFVddL\
zLXEPiFDg/gdmU4bMV0wHwYDVR0jBBgwFoAUylFFVddLzLXEPiFDg/gdmU4bMV0wDwYDVR0TAQH/BAUwAwEB/zAgBgNVHREEGTAX\
gglsb2NhbGhvc3SHBH8AAAGHBMAAAgIwCgYIKoZIzj0EAwIDSAAwRQIhAP4rn05jZ8rMrL9ty7t38rG6p1GXUQGiDxYLF9m95Ec9\
AiBdAkMJKKXpNrSOOwxn7kSoBc2/EMK7TUZJrkeEwcvVAA==";

pub fn write_files(node: &mut Container) {
    let config = json!({"controlPlaneEndpoint": "control-plane:6443", "nodeRegistration": {}});
    node.files.insert(CONFIG.into(), config.to_string());
    follow_address(node);

    let mut der = STANDARD.decode(CERTIFICATE).unwrap();
    let at = der
        .windows(4)
        .position(|octets| octets == [192, 0, 2, 2])
        .unwrap();
    der[at..at + 4].copy_from_slice(&node.address.unwrap().octets());
    let mut pem = "-----BEGIN CERTIFICATE-----\n".to_owned();
    for line in der.chunks(48) {
        pem += &(STANDARD.encode(line) + "\n");
    }
    pem += "-----END CERTIFICATE-----\n";
    node.files
        .insert("/etc/kubernetes/pki/etcd/peer.crt".into(), pem);
}

/// A node that starts writes its present address in its config, and not in etcd's certificate.
pub fn follow_address(node: &mut Container) {
    if let Some(text) = node.files.get_mut(CONFIG) {
        let mut config: Value = serde_json::from_str(text).unwrap();
        config["nodeRegistration"]["kubeletExtraArgs"]["node-ip"] = json!(node.address);
        *text = config.to_string();
    }
}

pub fn run(engine: &mut Engine, pid: Pid, node: &Container, script: &str, input: &str) -> Answer {
    engine.change(pid, &node.name)?;
    let cluster = node.cluster().unwrap();
    let server = engine
        .api_servers
        .get_mut(cluster)
        .ok_or("connection refused")?;
    if script.contains("token create") {
        server.store(
            TOKEN,
            json!({"kind": "Secret", "metadata": {"name": "bootstrap-token-abc123"}}),
        );
        return Ok("abc123.secret\n".into());
    }
    if script.contains("token delete") {
        server.objects.remove(TOKEN);
        return Ok(String::new());
    }
    let config: Value = serde_json::from_str(input).unwrap();
    let (registration, discovery) = (
        &config["nodeRegistration"],
        &config["discovery"]["bootstrapToken"],
    );
    // kind's own token has expired here.
    if discovery["token"] != "abc123.secret" || !server.objects.contains_key(TOKEN) {
        return Err("error execution phase preflight: could not find a JWS signature".into());
    }
    if registration["kubeletExtraArgs"]["v"] == "9" {
        return Err(
            "error execution phase kubelet-wait-bootstrap: the kubelet is not healthy".into(),
        );
    }
    assert_eq!(
        registration["kubeletExtraArgs"]["node-ip"],
        json!(node.address)
    );
    let number = usize::from(node.address.unwrap().octets()[3]);
    let mut object = kind::node_object(cluster, &node.name, 100 + number, registration);
    object["spec"]["providerID"] = registration["kubeletExtraArgs"]["provider-id"].clone();
    server.create(&path_of(&object), object.clone())?;
    let node = engine.container(&node.name)?;
    node.registration = object;
    node.files.insert(CONFIG.into(), input.into());
    Ok(String::new())
}
