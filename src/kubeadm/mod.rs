//! A layout as kubeadm's documents. Which node reads `InitConfiguration` is decided here, and asked for everywhere else.

mod cluster;
pub(crate) mod fast_start;
mod intent;
mod node;
pub(crate) mod scale;
mod taints;

pub(crate) use self::cluster::ClusterPatch;
pub(crate) use self::intent::DesiredNode;
pub(crate) use self::node::{PATCHES_FOLDER, Registration};
pub(crate) use self::taints::{TAINTS_PATH, listed_taint};
use crate::base::common::Role;
use crate::base::diagnostic::Traced;
use crate::base::k8s::{Component, Document, KubeadmApi};
use crate::base::yaml;
use crate::base::yaml::Value;

/// Which document each node of a cluster reads.
#[derive(Clone, Copy)]
pub(crate) struct Phases {
    /// The index of the first control plane, which alone runs `kubeadm init`.
    pub init: usize,
}

impl Phases {
    pub fn of(roles: impl IntoIterator<Item = Role>) -> Self {
        Self {
            init: roles
                .into_iter()
                .position(|role| role == Role::ControlPlane)
                .unwrap_or(0),
        }
    }

    pub fn document(self, index: usize) -> Document {
        if index == self.init {
            Document::Init
        } else {
            Document::Join
        }
    }
}

/// A merge patch. With no `api` it names no version, and so kind applies it to any.
pub(crate) fn patch_text(document: Document, api: Option<KubeadmApi>, body: &Value) -> String {
    let api_version = api.map(|api| format!("apiVersion: {}\n", document.api_version(api)));
    let fields = if body.is_empty_map() {
        String::new()
    } else {
        yaml::write(body)
    };
    format!(
        "{}kind: {}\n{fields}",
        api_version.unwrap_or_default(),
        document.kind()
    )
}

fn set_arg(patch: &mut Value, component: Component, name: &Traced<String>, value: Value) {
    let mut argument = Value::default();
    argument.set(
        component.args_path(),
        Value::from_entries([(name.clone(), value)], name.origin),
    );
    patch.merge_patch(&argument);
}

fn text(value: &Traced<String>) -> Value {
    Value::text(value.as_str(), value.origin)
}
