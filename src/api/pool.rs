use serde_json::{Value as Json, json};

use crate::base::common::Role;
use crate::base::diagnostic::Source;
use crate::base::yaml;
use crate::topology::escape;

/// A pool, built in code. Its values are checked by [`Topology::compile`](crate::Topology::compile).
///
/// ```
/// use kind_config::{Pool, Topology};
///
/// let gpu = Pool::workers("gpu", 4).label("accelerator", "a100").zones(["a", "b"]);
/// let compiled = Topology::new().pool(gpu).compile()?;
/// assert_eq!(compiled.plan().nodes[4].labels["topology.kubernetes.io/zone"], "b");
/// # Ok::<(), kind_config::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Pool {
    name: String,
    fields: Json,
}

impl Pool {
    /// `count` workers.
    pub fn workers(name: &str, count: usize) -> Self {
        Self {
            name: name.into(),
            fields: json!({"role": Role::Worker, "count": count}),
        }
    }

    /// `count` control planes.
    pub fn control_planes(name: &str, count: usize) -> Self {
        Self {
            name: name.into(),
            fields: json!({"role": Role::ControlPlane, "count": count}),
        }
    }

    /// `count` KWOK nodes, which have no containers.
    pub fn simulated(name: &str, count: usize) -> Self {
        Self {
            name: name.into(),
            fields: json!({"role": Role::Worker, "count": count, "simulated": true}),
        }
    }

    /// Gives each node a label.
    pub fn label(mut self, key: &str, value: &str) -> Self {
        self.fields["labels"][escape(key)] = escape(value).into();
        self
    }

    /// Gives each node an annotation.
    pub fn annotation(mut self, key: &str, value: &str) -> Self {
        self.fields["annotations"][escape(key)] = escape(value).into();
        self
    }

    /// Makes each node offer this much of a resource, such as `700m` of `cpu`.
    pub fn resource(mut self, name: &str, amount: &str) -> Self {
        self.fields["resources"][escape(name)] = escape(amount).into();
        self
    }

    /// Gives each node a taint, written `key[=value]:Effect`.
    pub fn taint(self, taint: &str) -> Self {
        self.push("taints", taint)
    }

    /// Spreads the nodes over zones.
    pub fn zones(self, zones: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        zones
            .into_iter()
            .fold(self, |pool, zone| pool.push("zones", zone.as_ref()))
    }

    /// Publishes a port, written `[ADDRESS:]HOST:NODE[/PROTOCOL]`.
    pub fn port(self, port: &str) -> Self {
        self.push("ports", port)
    }

    /// Mounts a path of the host, written `HOST:NODE[:ro]`.
    pub fn mount(self, mount: &str) -> Self {
        self.push("mounts", mount)
    }

    /// Gives each kubelet a flag.
    pub fn kubelet_arg(mut self, name: &str, value: &str) -> Self {
        self.fields["kubelet"]["args"][escape(name)] = escape(value).into();
        self
    }

    /// Whether control planes go without kubeadm's taints, or simulated nodes without KWOK's.
    pub fn schedulable(mut self, schedulable: bool) -> Self {
        self.fields["schedulable"] = schedulable.into();
        self
    }

    fn push(mut self, field: &str, item: &str) -> Self {
        match &mut self.fields[field] {
            Json::Array(items) => items.push(escape(item).into()),
            absent => *absent = json!([escape(item)]),
        }
        self
    }

    /// The layer that says the same, so that one reader checks both and errors have lines to show.
    pub(super) fn into_layer(self) -> Source {
        let layer = yaml::Value::from_json(
            json!({"pools": {escape(&self.name): self.fields}}),
            crate::base::diagnostic::Origin::DEFAULT,
        );
        Source::new(&format!("<pool {}>", self.name), &yaml::write(&layer))
    }
}
