//! What `stop`, `start`, `fail` and `recover` share: they need only the names of their clusters.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use anyhow::Result;
use kind_config::{Error, ExistingCluster, Progress};

use crate::output::{self, Failure};
use crate::progress::ProgressDisplay;
use crate::shared::Input;
use crate::start;

#[derive(clap::Args)]
#[command(mut_arg("files", |files| files.default_value(None).help("The topology that names the cluster; not needed with --name [default: topology.yaml]")))]
pub struct Existing {
    /// How long each wait may take, such as 90s
    #[arg(long, value_name = "DURATION", default_value = "5m", value_parser = start::duration)]
    timeout: Duration,

    #[command(flatten)]
    input: Input,
}

impl Existing {
    /// Whether one of its files is no file here, but a program on the PATH.
    pub fn names_a_program(&self) -> bool {
        let mut files = self.input.files.iter();
        files.any(|file| !file.exists() && which::which(file).is_ok())
    }

    pub fn clusters(mut self, interrupt: &Arc<AtomicBool>) -> Result<Vec<ExistingCluster>> {
        let is_optional = self.input.default_to_topology_file();
        let all = ExistingCluster::resolve(&self.input.topology()?, is_optional);
        if matches!(all, Err(Error::Invalid(_))) {
            output::note("To name a cluster without its topology, pass --name and no file.");
        }
        let configure =
            |cluster: ExistingCluster| cluster.timeout(self.timeout).interrupt(interrupt.clone());
        Ok(all?.into_iter().map(configure).collect())
    }

    /// Does `work` for each cluster, and prints what it then says of it, such as "is up". The first error decides the
    /// exit status, and does not keep the others from their turn.
    pub fn for_each(
        self,
        work: impl Fn(&ExistingCluster, &mut dyn FnMut(Progress<'_>)) -> Result<&'static str, Error>,
    ) -> Result<()> {
        let mut first_error = None;
        for cluster in self.clusters(&crate::interrupt::flag()?)? {
            let (key, name, display) = (cluster.key(), cluster.name(), ProgressDisplay::new(false));
            let outcome = work(&cluster, &mut |progress| display.show(key, progress));
            let took = display.end();
            match outcome {
                Ok(state) => {
                    output::note_of(key, &format!("Cluster \"{name}\" {state} ({took:.1} s)"));
                }
                Err(Error::Interrupted) => return Err(Error::Interrupted.into()),
                Err(error) => {
                    output::error_of(key, &error.to_string());
                    first_error.get_or_insert(error);
                }
            }
        }
        match first_error {
            Some(error) => Err(anyhow::Error::from(error).context(Failure::Printed)),
            None => Ok(()),
        }
    }
}
