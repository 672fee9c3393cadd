//! The user's kubeconfig. Its credentials are never used: they may be another cluster's.

use std::path::{Path, PathBuf};
use std::{fs, io};

use indexmap::IndexSet;
use serde::Deserialize;
use serde_json::{Value as Json, json};

use crate::base::diagnostic::{Findings, Origin, Source};
use crate::base::error::Error;
use crate::base::yaml;
use crate::base::yaml::{Reader, Value};
use crate::cluster::retry::{StepError, StepResult};
use crate::cluster::system::{Executor, IfExists, Program, System, write_files};

const SECTIONS: [&str; 3] = ["clusters", "contexts", "users"];

/// What kind must be able to read of a kubeconfig.
#[derive(Deserialize)]
#[expect(dead_code, reason = "only their shape is checked")]
struct Sections {
    clusters: Option<Vec<serde_yaml::Mapping>>,
    contexts: Option<Vec<serde_yaml::Mapping>>,
    users: Option<Vec<serde_yaml::Mapping>>,
}

/// Returns the file that kind puts a cluster's context in, by its rules.
pub(crate) fn path(system: &dyn System, explicit: Option<&Path>) -> PathBuf {
    let variable = system.env_var("KUBECONFIG").unwrap_or_default();
    let listed: IndexSet<PathBuf> = std::env::split_paths(&variable)
        .filter(|path| !path.as_os_str().is_empty())
        .collect();
    let from_variable = listed
        .iter()
        .find(|path| path.exists() && !path.is_dir())
        .or(listed.last());
    // On Unix kind asks only `HOME`, and without it starts from the working folder.
    let home = if cfg!(unix) {
        system.env_var("HOME").map(PathBuf::from)
    } else {
        std::env::home_dir()
    };
    let explicit = explicit
        .filter(|path| !path.as_os_str().is_empty())
        .or(from_variable.map(PathBuf::as_path));
    let path = explicit.map_or_else(
        || home.unwrap_or_default().join(".kube/config"),
        PathBuf::from,
    );
    std::path::absolute(&path).unwrap_or(path)
}

/// Builds a `kubectl config` command on one entry of the file.
pub(crate) fn edit<'a>(
    system: &'a dyn System,
    file: &Path,
    verb: &str,
    entry: &str,
) -> Program<'a> {
    Program::new(
        Executor::new(system, None),
        "kubectl",
        &["config", verb],
        "check that the kubeconfig can be written",
    )
    .arg(entry)
    .flag("kubeconfig", file)
}

/// Finds out, before there is a cluster, whether kind will be able to add its context.
pub(in crate::cluster) fn check_writable(file: &Path) -> StepResult {
    let failed = |cause: io::Error| Error::Write {
        path: file.into(),
        cause,
    };
    let folder = file.parent().unwrap_or(file);
    crate::cluster::system::check_folder(folder)?;
    fs::create_dir_all(folder)
        .and_then(|()| tempfile::tempfile_in(folder))
        .map_err(failed)?;
    if file.exists() {
        fs::File::options()
            .append(true)
            .open(file)
            .map_err(failed)?;
        let text = fs::read_to_string(file).map_err(failed)?;
        if let Err(error) = serde_yaml::from_str::<Option<Sections>>(&text) {
            return Err(Error::Kubeconfig {
                path: file.into(),
                cause: format!("it is not a kubeconfig ({error}); correct it"),
            }
            .into());
        }
    }
    let lock = format!("{}.lock", file.display());
    if Path::new(&lock).exists() {
        let cause = format!("it is locked; if no other program is writing to it, remove {lock}");
        return Err(StepError::Transient(Error::Kubeconfig {
            path: file.into(),
            cause,
        }));
    }
    Ok(())
}

/// Does what `kind export kubeconfig` does, under the same lock, without its call to the engine for each
/// node. Returns `None` if anything is out of the ordinary, which is then left to kind.
pub(crate) fn merge(credentials: &str, file: &Path) -> Option<()> {
    let lock = format!("{}.lock", file.display());
    fs::File::create_new(&lock).ok()?;
    let _unlocks = tempfile::TempPath::try_from_path(lock).ok()?;
    let mut all = read(credentials).filter(|own| own.get("current-context").is_some())?;
    if file.symlink_metadata().is_ok() {
        all = merged(read(&fs::read_to_string(file).ok()?)?, &all)?;
    }
    write_files(
        &[(file.into(), yaml::write(&all).into_bytes())],
        IfExists::ReplaceSecret,
    )
    .ok()
}

/// Parses a kubeconfig with our own reader, which keeps a quoted `"no"` from becoming a boolean.
fn read(text: &str) -> Option<Value> {
    let (sources, mut findings) = ([Source::new("", text)], Findings::default());
    let [document] = Reader::new(&sources)
        .file(0, &mut findings)?
        .try_into()
        .ok()?;
    Some(document).filter(|document: &Value| document.as_map().is_some() && !findings.has_errors())
}

fn merged(mut all: Value, own: &Value) -> Option<Value> {
    for section in SECTIONS {
        let entry = own.get(section)?.items().first()?;
        let mut entries = all
            .get(section)
            .map(|entries| entries.items().to_vec())
            .unwrap_or_default();
        match entries
            .iter_mut()
            .find(|other| other.str_at(&["name"]) == entry.str_at(&["name"]))
        {
            Some(old) => *old = entry.clone(),
            None => entries.push(entry.clone()),
        }
        all.set(&[section], Value::list(entries, Origin::DEFAULT));
    }
    for field in ["current-context", "apiVersion", "kind"] {
        if let Some(value) = own.get(field) {
            all.set(&[field], value.clone());
        }
    }
    Some(all)
}

/// Returns a kubeconfig with only `context`, if the file has it as its current one, which is how kind leaves it.
fn extract(file: &Path, context: &str) -> Option<Json> {
    extract_from(&std::fs::read_to_string(file).ok()?, context)
}

/// Whether exporting these credentials to the file would change nothing.
pub(crate) fn is_exported(credentials: &str, file: &Path, context: &str) -> bool {
    extract(file, context).is_some_and(|found| Some(found) == extract_from(credentials, context))
}

fn extract_from(text: &str, context: &str) -> Option<Json> {
    let all: Json = serde_yaml::from_str(text).ok()?;
    let mut own = json!({"apiVersion": "v1", "kind": "Config", "current-context": context});
    // kind gives the cluster, the context and the user one name.
    for section in SECTIONS {
        own[section] = json!([all[section]
            .as_array()?
            .iter()
            .find(|entry| entry["name"] == context)?]);
    }
    (all["current-context"] == context).then_some(own)
}

/// Gives the one context of a cluster's credentials a default namespace.
pub(crate) fn with_namespace(credentials: &str, namespace: &str) -> String {
    let mut all: Json = serde_yaml::from_str(credentials).unwrap_or_default();
    if let Some(Json::Object(context)) = all.pointer_mut("/contexts/0/context") {
        context.insert("namespace".into(), namespace.into());
    }
    all.to_string()
}

/// Returns a kubeconfig with only these contexts, each taken from the first of the `sources` that has it.
pub(crate) fn combined(sources: &[String], contexts: &[&str], current: &str) -> String {
    let sources: Vec<Json> = sources
        .iter()
        .filter_map(|text| serde_yaml::from_str(text).ok())
        .collect();
    let mut all = json!({"apiVersion": "v1", "kind": "Config", "current-context": current});
    for section in SECTIONS {
        let entries = sources
            .iter()
            .filter_map(|source| source[section].as_array())
            .flatten();
        let find = |name: &&str| {
            entries
                .clone()
                .find(|entry| entry["name"] == *name)
                .cloned()
        };
        all[section] = contexts.iter().filter_map(find).collect();
    }
    format!("{all:#}\n")
}
