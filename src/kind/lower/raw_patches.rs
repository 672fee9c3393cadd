//! Places the topology's raw patches. kind applies top-level patches before a node's own, but a
//! JSON 6902 patch may edit what a node's generated patch sets. Such patches move to the nodes.

use std::rc::Rc;

use crate::base::diagnostic::Finding;
use crate::base::k8s::Document;
use crate::base::yaml::{Budget, Size};
use crate::kind::{Config, Edit, Patch, Written};

pub(super) fn add(config: &mut Config, raw: Vec<Rc<Patch>>) -> Result<(), Box<Finding>> {
    let has_generated = config
        .nodes
        .iter()
        .any(|node| node.edits().any(|edit| edit.generated));
    let mut budget = Budget::new("the patches, once for each node that they reach,");
    let (mut for_init, mut for_join) = (Vec::new(), Vec::new());
    for patch in raw {
        let (written, edit) = match (&patch.written, patch.edits.first()) {
            (Written::Json(written), Some(edit)) if has_generated => (written, edit),
            _ => {
                config.patches.push(patch);
                continue;
            }
        };
        match edit.target() {
            Some(Document::Init) => for_init.push(patch),
            Some(Document::Join) if !config.is_single_node() => {
                let size = Size::text(written.patch.as_ref().map_or("", |text| text))
                    .at_least(Size::LONG_FORM);
                budget.spend(size.times(config.nodes.len()), edit.kind.origin)?;
                for_join.push(patch);
            }
            _ => config.patches.push(patch),
        }
    }
    let phases = config.phases();
    for (index, node) in config.nodes.iter_mut().enumerate() {
        let moved = if phases.document(index) == Document::Init {
            &for_init
        } else {
            &for_join
        };
        let before_its_own = node
            .patches
            .partition_point(|patch| !patch.edits.iter().any(Edit::is_json));
        node.patches
            .splice(before_its_own..before_its_own, moved.iter().cloned());
    }
    Ok(())
}
