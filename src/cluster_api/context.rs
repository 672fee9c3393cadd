use super::files::NodeFiles;
use super::target::Target;
use crate::base::common::Mount;
use crate::base::diagnostic::{Findings, Traced};
use crate::kind::Releases;
use crate::topology::layout::{Layout, Paths};

/// What the stages of [`lower`](super::lower()) share.
pub(super) struct Lowering<'a> {
    pub layout: &'a Layout,
    pub target: &'a Target,
    pub paths: &'a Paths<'a>,
    pub releases: Releases,
    /// The files that every machine needs.
    pub shared_files: NodeFiles,
    /// The files that the control plane's components read.
    pub component_files: NodeFiles,
    /// The folders of the host that the control plane's components mount.
    pub component_mounts: Vec<Traced<Mount>>,
    pub findings: &'a mut Findings,
}
