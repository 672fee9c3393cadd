//! Where a patch would work. The cures say it, and `import --repair` puts it there.

use crate::base::diagnostic::nearest;
use crate::base::k8s::Document;
use crate::kind::Edit;

#[derive(Clone, Copy)]
pub(crate) enum Destination {
    /// In its own list, as this kind.
    Here(Document),
    TopLevel(Document),
    /// A joining node's own kubelet config, which no patch of kind's reaches.
    OwnKubelet,
}

impl Destination {
    /// For an edit of a node that `reads` Init or Join.
    pub fn on_node(edit: &Edit, reads: Document) -> Option<Self> {
        Some(match (meant(edit)?, reads) {
            (target, _) if target.is_registration() => Self::Here(reads),
            (Document::Kubelet, Document::Join) => Self::OwnKubelet,
            (target, Document::Join) => Self::TopLevel(target),
            (target, _) => Self::Here(target),
        })
    }

    /// The kind for a top-level edit. `is_only_init` if nothing joins, and no patch is for Init.
    pub fn at_top_level(edit: &Edit, is_only_init: bool) -> Option<Document> {
        match meant(edit)? {
            Document::Join if is_only_init => Some(Document::Init),
            target => Some(target),
        }
    }
}

fn meant(edit: &Edit) -> Option<Document> {
    edit.target()
        .or_else(|| Document::from_kind(nearest(&edit.kind, Document::ALL.map(Document::kind))?))
}
