use crate::{
    cluster::{
        Progress,
        session::{Attempt, Session},
    },
    error::Error,
    host,
    kind::SideFolder,
};

pub(super) fn attempt(config: &str, side_folders: &[SideFolder], session: &mut Session<'_>) -> Attempt {
    // A cluster that is reused may have lost them, and needs them when a node starts again.
    side_folders.iter().try_for_each(host::write_side_folder)?;
    let kind = session.kind;
    if session.is_ours || (session.was_found && session.existing.may_reuse()) {
        return Ok(());
    }
    if session.was_found {
        session.say(&format!("Deleting the existing cluster \"{}\"", kind.cluster));
        kind.delete()?;
    }
    let mut arguments = session.options.kind_args.clone();
    if session.options.retain {
        arguments.push("--retain".into());
    }
    session.is_ours = true;
    let private = session.kubectl.kubeconfig();
    let outcome = kind.create(config, &private, &arguments, &mut |line| session.tell(Progress::Kind(line)));
    // Something that takes no lock, such as kind itself, made it since we looked.
    if matches!(outcome, Err(Error::ClusterExists(_))) {
        session.is_ours = false;
    }
    Ok(outcome?)
}
