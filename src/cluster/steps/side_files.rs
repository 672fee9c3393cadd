use crate::base::error::Error;
use crate::cluster::session::{Attempt, Session};

pub(super) fn attempt(sample: Option<&(String, String)>, session: &mut Session<'_>) -> Attempt {
    let Some((container, path)) = sample.filter(|_| session.is_ours()) else {
        return Ok(());
    };
    match session
        .engine
        .script(container, r#"test -f "$1" || echo missing"#, &[path])
        .run()
    {
        Ok(answer) if answer.trim() == "missing" => Err(Error::FilesNotShared {
            container: container.clone(),
            path: path.clone(),
        }
        .into()),
        Ok(_) => Ok(()),
        Err(Error::Interrupted) => Err(Error::Interrupted.into()),
        Err(_) => {
            session.warn(format!(
                "`{} exec` failed, so it is not known whether {path} reached the nodes",
                session.engine.name()
            ));
            Ok(())
        }
    }
}
