//! etcd's JSON gateway, over the objects of an API server that stores them as JSON.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use super::api_server::ApiServer;

const LEASES: &str = "/apis/coordination.k8s.io/v1/namespaces";

fn key_of(path: &str) -> String {
    match path.split('/').collect::<Vec<_>>()[..] {
        [.., "namespaces", namespace, kind, name] => format!("/registry/{kind}/{namespace}/{name}"),
        [.., "namespaces", name] => format!("/registry/namespaces/{name}"),
        [.., "nodes", name] => format!("/registry/minions/{name}"),
        [.., "daemonsets", name] => format!("/registry/daemonsets/kube-system/{name}"),
        _ => panic!("the world does not know the path {path}"),
    }
}

fn path_of(key: &str) -> String {
    match key.split('/').collect::<Vec<_>>()[2..] {
        ["minions", name] => format!("/api/v1/nodes/{name}"),
        ["namespaces", name] => format!("/api/v1/namespaces/{name}"),
        ["deployments", namespace, name] => {
            format!("/apis/apps/v1/namespaces/{namespace}/deployments/{name}")
        }
        ["daemonsets", _, name] => format!("/apis/apps/v1/daemonsets/{name}"),
        ["leases", namespace, name] => format!("{LEASES}/{namespace}/leases/{name}"),
        [kind, namespace, name] => format!("/api/v1/namespaces/{namespace}/{kind}/{name}"),
        _ => panic!("the world does not know the key {key}"),
    }
}

fn decoded(text: &Value) -> String {
    String::from_utf8(STANDARD.decode(text.as_str().unwrap()).unwrap()).unwrap()
}

pub fn range(server: &ApiServer) -> String {
    let mut entries = Vec::new();
    for (path, object) in &server.objects {
        let mut object = object.clone();
        let metadata = object["metadata"].as_object_mut().unwrap();
        let revision = metadata
            .shift_remove("resourceVersion")
            .unwrap_or(json!("0"));
        entries.push(json!({
            "key": STANDARD.encode(key_of(path)),
            "value": STANDARD.encode(object.to_string()),
            "create_revision": "1",
            "mod_revision": revision,
        }));
    }
    json!({"kvs": entries}).to_string()
}

/// Carries out a transaction for each line.
pub fn write(server: &mut ApiServer, lines: &str) -> String {
    let mut answers = String::new();
    for line in lines.lines() {
        let transaction: Value = serde_json::from_str(line).unwrap();
        let (put, delete) = (
            &transaction["success"][0]["request_put"],
            &transaction["success"][0]["request_delete_range"],
        );
        let mut holds = true;
        if put.is_object() {
            let (path, condition) = (path_of(&decoded(&put["key"])), &transaction["compare"][0]);
            holds = match server.objects.get(&path) {
                None => condition["create_revision"] == "0",
                Some(found) if condition["target"] == "MOD" => {
                    condition["mod_revision"] == found["metadata"]["resourceVersion"]
                }
                Some(_) => condition["create_revision"] == "1",
            };
            if holds {
                server.store(
                    &path,
                    serde_json::from_str(&decoded(&put["value"])).unwrap(),
                );
            }
        } else if delete["range_end"].is_null() {
            server.objects.remove(&path_of(&decoded(&delete["key"])));
        } else {
            let range = decoded(&delete["key"])..decoded(&delete["range_end"]);
            server
                .objects
                .retain(|path, _| !range.contains(&key_of(path)));
        }
        answers += &json!({"succeeded": holds}).to_string();
    }
    answers
}
