//! YAML as a tree that remembers the text and the place of each value.

mod budget;
mod decode;
mod embedded;
mod json;
mod parse;
mod scalar;
mod syntax_help;
mod tree;
mod types;
mod write;

pub(crate) use budget::{Budget, Size};
pub(crate) use decode::{Dialect, decode, field_names};
pub(crate) use embedded::{lines_with_offsets, stretches_of};
pub(crate) use parse::Reader;
pub(crate) use scalar::{Resolved, parse_bool, resolve};
pub(crate) use tree::{Map, Value, ValueKind};
pub(crate) use types::{ShortOrLong, deserialize_from_str, parsed};
pub(crate) use write::{escaped, is_literal, write, write_string, write_with_blocks};
