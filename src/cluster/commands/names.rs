//! Which clusters are meant by a command that can do without a topology.

use crate::base::diagnostic::listed;
use crate::base::error::Error;
use crate::cluster::clients::kind::Kind;
use crate::cluster::deletion::ExplicitName;
use crate::cluster::system::{Executor, Machine};
use crate::compile::Topology;

/// A cluster's name, with its key if it is one of `clusters`.
pub(super) type Keyed = (Option<String>, ExplicitName);

/// Returns the name of each cluster, with its key. If the topology is optional, a name from outside it is enough.
pub(crate) fn resolve(
    topology: &Topology,
    topology_is_optional: bool,
    executor: Executor<'_>,
) -> Result<Vec<(Option<String>, String)>, Error> {
    let (mut clusters, whole_name) = readings(topology, topology_is_optional)?;
    let advice = |name: &str, others: &str| {
        format!(
            "so nothing is changed; name topology.yaml too for {others}, or run this in another folder for {name}"
        )
    };
    if let Some(whole_name) = whole_name
        && means_the_whole_name(&whole_name, &clusters, executor, advice)?
    {
        clusters = vec![(None, whole_name)];
    }
    let all = clusters.into_iter();
    Ok(all.map(|(key, name)| (key, name.as_str().into())).collect())
}

/// Returns the clusters that `up` would make. With `clusters`, a name from outside the topology is the start of their
/// names, and may also be meant as one cluster's whole name, which is returned second.
pub(super) fn readings(
    topology: &Topology,
    topology_is_optional: bool,
) -> Result<(Vec<Keyed>, Option<ExplicitName>), Error> {
    let mut whole_name = None;
    if topology_is_optional && let Some(name) = topology.name_from_outside() {
        let keys = topology.keys(&Machine);
        if keys.is_empty() {
            return Ok((vec![(None, ExplicitName::typed(name)?)], None));
        }
        // `run` sets the variable to the whole name of one of `clusters`.
        if topology.has_name_option()
            || keys
                .iter()
                .any(|key| name == key || name.ends_with(&format!("-{key}")))
        {
            whole_name = Some(ExplicitName::typed(name)?);
        }
    }
    let mut clusters = Vec::new();
    for (key, topology) in topology.split(&Machine) {
        match ExplicitName::of(&topology) {
            Ok(name) => clusters.push((key, name)),
            Err(error) => {
                // `up` could make nothing of this topology, so only the whole name can be meant.
                let name = whole_name.ok_or(error)?;
                return Ok((vec![(None, name)], None));
            }
        }
    }
    Ok((clusters, whole_name))
}

/// Decides between the two readings of a name by which clusters exist, and refuses if both do.
pub(super) fn means_the_whole_name(
    whole_name: &ExplicitName,
    clusters: &[Keyed],
    executor: Executor<'_>,
    advice: fn(&str, &str) -> String,
) -> Result<bool, Error> {
    let exists = |name: &ExplicitName| {
        Kind {
            cluster: name.as_str(),
            kubeconfig: None,
            executor,
        }
        .exists()
    };
    if !exists(whole_name)? {
        return Ok(false);
    }
    let mut others = Vec::new();
    for (_, name) in clusters {
        if exists(name)? {
            others.push(name.as_str());
        }
    }
    if others.is_empty() {
        return Ok(true);
    }
    let (name, others) = (whole_name.as_str(), listed(others));
    Err(Error::AmbiguousName(format!(
        "the name {name} can mean the cluster {name}, or the topology's {others}, {}",
        advice(name, &others)
    )))
}
