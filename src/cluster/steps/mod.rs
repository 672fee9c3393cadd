//! A file for each step. A step makes one attempt, and can be run again whatever came of the last.

mod admit;
mod attach;
mod compare;
mod connect;
pub(super) mod create;
mod export;
mod find;
mod images;
pub(super) mod inputs;
mod keep_off;
mod marks;
mod ready;
mod record;
mod register;
mod remember;
mod resources;
mod resume;
pub(super) mod setup;
mod shared;
mod side_files;
mod simulate;
mod simulator;
mod sysctls;
mod verify;

use super::session::{Attempt, Session};
use crate::cluster::step_list::Step;
use crate::cluster::system;

pub(super) fn attempt(step: &Step, session: &mut Session<'_>) -> Attempt {
    match step {
        Step::Find => find::attempt(session),
        Step::WriteSideFiles(folders) => Ok(folders
            .iter()
            .try_for_each(system::write_generated_folder)?),
        Step::Create(config) => create::attempt(config, session),
        Step::Resume => resume::attempt(session),
        Step::Connect => connect::attempt(session),
        Step::Compare {
            record,
            first_fingerprint,
        } => compare::attempt(record, first_fingerprint.as_deref(), session),
        Step::Register => register::attempt(session),
        Step::SideFiles(sample) => side_files::attempt(sample.as_ref(), session),
        Step::Marks(policy) => marks::attempt(*policy, session),
        Step::Verify => verify::attempt(session),
        Step::Record(wanted) => record::attempt(wanted, session),
        Step::Remember => remember::attempt(session),
        Step::Ready => ready::attempt(session),
        Step::Admit => admit::attempt(session),
        Step::Inputs => inputs::attempt(session),
        Step::Shared { with_own_network } => shared::attempt(*with_own_network, session),
        Step::Attach => attach::attempt(session),
        Step::Sysctls => sysctls::attempt(session),
        Step::Resources | Step::Simulate(_)
            if step.is_idle(session.plan) && !session.seen.had_sized_or_simulated =>
        {
            Ok(())
        }
        Step::Resources => resources::attempt(session),
        Step::KeepOff => keep_off::attempt(session),
        Step::Simulator(image) => simulator::attempt(image, session),
        Step::Simulate(policy) => simulate::attempt(*policy, session),
        Step::Images => images::attempt(session),
        Step::Recall => setup::recall(session),
        Step::Setup { index, step, .. } => setup::attempt(*index, step, session),
        Step::Export => export::attempt(session),
    }
}
