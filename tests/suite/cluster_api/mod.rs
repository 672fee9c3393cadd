//! `--format cluster-api`, with no cluster. Its findings are in `tests/cases/cluster-api.txt`.

mod fields;
mod manifests;
#[cfg(unix)]
mod registry_script;
