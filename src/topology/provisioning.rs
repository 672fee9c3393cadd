//! Defines the fields for the registry, networks, images and setup steps. Their doc comments are
//! the descriptions in the JSON Schema.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use super::scalars::{
    ArgName, ClusterImage, EngineName, ImageOrArchive, NamespaceName, PoolName, ResourceName,
    Subnet, Switch, Text, TypedDuration,
};
use super::schema::types::{Condition, Objects};
use crate::base::diagnostic::{Statement, Traced};
use crate::base::yaml::{ShortOrLong, Value};

/// The steps as they were before their variables were expanded.
pub(crate) type WrittenSteps = std::collections::HashMap<Statement, Value>;

/// A list of texts, of which a single one needs no brackets.
pub(crate) type OneOrMore = Traced<ShortOrLong<Text, Vec<Traced<String>>>>;

pub(crate) fn items_of(list: &OneOrMore) -> Vec<Traced<String>> {
    match &list.value {
        ShortOrLong::Short(only) => vec![Traced::new(only.0.clone(), list.origin)],
        ShortOrLong::Long(items) => items.clone(),
    }
}

pub(crate) type PoolNames = Option<Vec<Traced<PoolName>>>;

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub(crate) struct LocalRegistryFields {
    /// The name of the registry's container. Default: kind-registry.
    pub name: Option<EngineName>,
    /// The registry's port on the host's loopback. Default: 5001.
    pub port: Option<Traced<u16>>,
    /// Default: registry:3.
    pub image: Option<ClusterImage>,
}

pub(crate) type LocalRegistryRule = ShortOrLong<Switch, LocalRegistryFields>;

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub(crate) struct ImageFields {
    /// An image of the engine.
    pub image: Option<ClusterImage>,
    /// Builds the image from a folder, or with these settings.
    pub build: Option<Traced<ShortOrLong<Text, BuildFields>>>,
    /// Whether the engine pulls the image if it lacks it.
    pub pull: Option<Traced<bool>>,
    /// A file that `docker save` wrote.
    pub archive: Option<Traced<String>>,
    /// The pools that get it. Default: all.
    pub pools: PoolNames,
    /// Whether it is skipped if it is not there.
    pub optional: Option<bool>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub(crate) struct BuildFields {
    /// The folder to build from. Default: that of this file.
    pub context: Option<Traced<String>>,
    /// The Dockerfile's path, from the context. Default: Dockerfile.
    pub dockerfile: Option<Traced<String>>,
    /// Build arguments, by name.
    pub args: IndexMap<ArgName, Option<String>>,
    /// The stage to build. Default: the last.
    pub target: Option<String>,
}

pub(crate) type ImageRule = ShortOrLong<ImageOrArchive, ImageFields>;

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub(crate) struct EngineFields {
    /// The network that kind puts the nodes on.
    pub network: Option<Traced<NetworkFields>>,
    /// More networks, by name, which every node joins.
    pub extra_networks: IndexMap<Traced<EngineName>, Option<NetworkFields>>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub(crate) struct NetworkFields {
    /// Default: kind, or its key in `extraNetworks`.
    pub name: Option<Traced<EngineName>>,
    /// Default: the engine's choice.
    pub subnets: Vec<Traced<Subnet>>,
    /// Options of the bridge driver.
    pub options: IndexMap<String, Option<String>>,
}

/// A step: one of apply, manifest, helm, wait, exec and run.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub(crate) struct StepFields {
    /// What to call the step in progress lines, errors and the plan.
    pub name: Option<String>,
    /// Skips the step if it is empty, false, no, off or 0. It may also be {equals: [A, B]} or {not: ...}.
    #[schemars(with = "Option<Condition>")]
    pub when: Option<bool>,
    /// What to apply: a file, a folder, a kustomization or a URL, or a list of those.
    pub apply: Option<OneOrMore>,
    /// An object to apply, or a list of objects.
    #[schemars(with = "Option<Objects>")]
    pub manifest: Option<Value>,
    /// A Helm chart to install or upgrade, or the settings of its release.
    pub helm: Option<Traced<HelmRule>>,
    /// What to wait for, such as deployment/web.
    pub wait: Option<Traced<ShortOrLong<ResourceName, WaitFields>>>,
    /// The namespace of the objects that name none. A step that applies something creates it.
    pub namespace: Option<Traced<NamespaceName>>,
    /// A program and its arguments, to run in each node.
    pub exec: Option<Vec<Traced<String>>>,
    /// The pools that `exec` runs in. Default: all.
    pub pools: PoolNames,
    /// A program and its arguments, to run on the host from the topology's folder.
    pub run: Option<Vec<Traced<String>>>,
    /// Files whose change makes `run` or `exec` run again, as patterns such as seed/**.
    pub inputs: Option<OneOrMore>,
    /// Whether `run` or `exec` runs every time.
    pub always: Option<bool>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct WaitFields {
    /// A kind of object, or KIND/NAME.
    pub resource: Traced<ResourceName>,
    /// A label selector.
    pub selector: Option<Traced<String>>,
    /// Default: default.
    pub namespace: Option<String>,
    /// As for `kubectl wait`, such as condition=Ready. Default: rolled out, Ready, Complete or Established.
    #[serde(rename = "for")]
    pub condition: Option<Traced<String>>,
    /// Such as 90s. Default: that of `up --timeout`.
    pub timeout: Option<TypedDuration>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub(crate) struct HelmFields {
    /// A folder, an archive, a URL such as oci://HOST/NAME, or a name in `repo`.
    pub chart: Option<Traced<String>>,
    /// The URL of the chart's repository.
    pub repo: Option<Traced<String>>,
    /// The chart's version. Default: the latest.
    pub version: Option<String>,
    /// Default: the chart's name.
    pub release: Option<Traced<String>>,
    /// Default: default. It is created if it is absent.
    pub namespace: Option<NamespaceName>,
    /// Files of values. Later ones take precedence.
    pub values: Option<OneOrMore>,
    /// Values by their paths, such as `image.tag: dev`. They take precedence over `values`.
    #[schemars(with = "IndexMap<String, serde_json::Value>")]
    pub set: IndexMap<Traced<String>, Value>,
}

pub(crate) type HelmRule = ShortOrLong<Text, HelmFields>;

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub(crate) struct CoreDnsFields {
    /// The servers that answer for names outside the cluster. Default: those of the nodes.
    pub forward: Option<OneOrMore>,
    /// Names, each with its address or a list of addresses.
    pub hosts: IndexMap<Traced<String>, Option<OneOrMore>>,
    /// More lines for the Corefile's main server block, such as `log`.
    pub extra: Option<Traced<String>>,
}
