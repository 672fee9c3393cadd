//! Simulated pools: their Nodes, the KWOK pod that keeps those Ready, and kind's own pods beside them.

mod comparison;
mod given;
mod manager_flags;
mod node_object;
mod nodes;
mod pod_ranges;
mod simulator;
mod system_pods;

pub(in crate::cluster) use self::given::is_our_simulated_node;
pub(super) use self::nodes::SimulatedNodes;
pub(super) use self::simulator::Simulator;
pub(super) use self::system_pods::SystemPods;
