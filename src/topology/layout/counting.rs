//! Works out the role and size of each pool, and checks them before any node is made.

use indexmap::IndexMap;

use crate::base::common::Role;
use crate::base::diagnostic::{Code, Finding, Origin, Traced, past_limit};
use crate::base::limits;
use crate::topology::{PoolFields, PoolName};

pub(super) fn role(name: &PoolName, pool: &PoolFields) -> Role {
    match pool.role {
        Some(role) => *role,
        None if name.0 == Role::ControlPlane.as_str() => Role::ControlPlane,
        None => Role::Worker,
    }
}

pub(super) fn count(pool: &PoolFields) -> usize {
    pool.count
        .map_or(1, |count| usize::try_from(*count).unwrap_or(usize::MAX))
}

/// Refuses pools that are over a limit, or that leave the cluster without a real control plane.
pub(super) fn check(pools: &IndexMap<Traced<PoolName>, PoolFields>) -> Result<(), Box<Finding>> {
    let (mut nodes, mut simulated, mut ports) = (0_usize, 0_usize, 0_usize);
    for (name, pool) in pools {
        if pool.is_simulated() {
            simulated = simulated.saturating_add(count(pool));
            if simulated > limits::SIMULATED_NODES {
                return Err(past_limit::too_many_simulated_nodes(count_origin(name, pool)).into());
            }
            if let Some(field) = pool.simulated
                && role(name, pool) == Role::ControlPlane
            {
                let finding = Finding::error(
                    Code::NeedsAContainer,
                    field.origin,
                    "a control plane cannot be simulated",
                );
                return Err(finding
                    .help("remove this, and simulate a pool of workers")
                    .into());
            }
            continue;
        }
        nodes = nodes.saturating_add(count(pool));
        if nodes > limits::NODES {
            return Err(past_limit::too_many_nodes(count_origin(name, pool)).into());
        }
        for rule in pool.ports.iter() {
            ports += rule.per_node() * count(pool);
            if ports > limits::PORT_MAPPINGS {
                return Err(past_limit::too_many_ports(rule.origin).into());
            }
        }
    }
    check_control_plane(pools)
}

fn count_origin(name: &Traced<PoolName>, pool: &PoolFields) -> Origin {
    pool.count.map_or(name.origin, |count| count.origin)
}

fn check_control_plane(pools: &IndexMap<Traced<PoolName>, PoolFields>) -> Result<(), Box<Finding>> {
    let mut cause = Origin::DEFAULT;
    for (name, pool) in pools {
        if role(name, pool) == Role::ControlPlane {
            if count(pool) > 0 {
                return Ok(());
            }
            cause = count_origin(name, pool);
        } else if let Some(field) = pool.role
            && name.0 == Role::ControlPlane.as_str()
        {
            cause = field.origin;
        }
    }
    let finding = Finding::error(
        Code::NoControlPlane,
        cause,
        "this leaves the cluster without a control plane",
    );
    Err(finding
        .help("give a pool `role: control-plane` and a count of 1 or more")
        .into())
}
