use crate::{
    cluster::{
        Progress,
        diagnosis::Watch,
        phases::KindPhase,
        preflight,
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
    if session.is_ours || session.reuses() {
        return Ok(());
    }
    if session.was_found {
        session.say(&format!("Deleting the existing cluster \"{}\"", kind.cluster));
        kind.delete()?;
    }
    preflight::check(session.plan, &session.engine)?;

    session.is_ours = true;
    let (private, options) = (session.kubectl.kubeconfig(), session.options);
    let (mut watch, mut phase) =
        (Watch::new(session.executor.system.now(), options.create_timeout), KindPhase::default());
    let network = session.plan.harness.network.as_ref().map(|network| network.name.as_str());
    let outcome = kind.create(config, &private, &options.kind_args, network, &mut |line| {
        if let Some(line) = line {
            session.tell(Progress::Kind(line));
            if let Some(progress) = phase.read(line) {
                session.tell(progress);
                watch.saw_progress(session.executor.system.now());
            }
        }
        watch.tick(session)
    });
    // Something that takes no lock, such as kind itself, made it since we looked.
    if matches!(outcome, Err(Error::ClusterExists(_))) {
        session.is_ours = false;
    }
    Ok(outcome?)
}
