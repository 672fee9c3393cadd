//! Builds the JSON Schema of a topology from its types.

pub(super) mod types;
mod widen;

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use serde_json::json;

use self::widen::{simplify, widen_below};
use super::TopologyFile;

pub(crate) fn schema() -> String {
    let settings = SchemaSettings::draft07().with_transform(RecursiveTransform(simplify));
    let mut schema = settings
        .into_generator()
        .into_root_schema_for::<TopologyFile>()
        .to_value();
    widen_below(&mut schema);
    schema["patternProperties"] = json!({"^x-": {"description": "Ignored; a place for anchors."}});
    format!("{schema:#}\n")
}
