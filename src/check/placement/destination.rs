//! Works out where a misplaced patch would take effect, for the help texts and for `import
//! --repair`.

use crate::base::diagnostic::nearest;
use crate::base::k8s::Document;
use crate::kind::Edit;

#[derive(Clone, Copy)]
pub(crate) enum Destination {
    /// The patch stays in its list, with this `kind`.
    Here(Document),
    TopLevel(Document),
    /// A joining node's own kubelet config, which no patch of kind's reaches.
    OwnKubelet,
}

impl Destination {
    /// Returns the destination of a node's patch. `reads` is Init or Join, whichever the node
    /// reads.
    pub fn on_node(edit: &Edit, reads: Document) -> Option<Self> {
        Some(match (meant(edit)?, reads) {
            (target, _) if target.is_registration() => Self::Here(reads),
            (Document::Kubelet, Document::Join) => Self::OwnKubelet,
            (target, Document::Join) => Self::TopLevel(target),
            (target, _) => Self::Here(target),
        })
    }

    /// Returns the `kind` that a top-level patch should have. `is_only_init` says that no node
    /// joins and no patch is for Init.
    pub fn at_top_level(edit: &Edit, is_only_init: bool) -> Option<Document> {
        match meant(edit)? {
            Document::Join if is_only_init => Some(Document::Init),
            target => Some(target),
        }
    }
}

/// Returns the document that a patch is for, allowing for a typo in its `kind`.
fn meant(edit: &Edit) -> Option<Document> {
    edit.target()
        .or_else(|| Document::from_kind(nearest(&edit.kind, Document::ALL.map(Document::kind))?))
}
