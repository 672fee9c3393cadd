//! A control plane's etcd, reached with the node's own `curl` and certificates.

use std::time::Duration;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use serde::{Deserialize, Deserializer};
use serde_json::{Value as Json, json};

use super::engine::Engine;
use super::error::ClientResult;

/// A test may have made tens of thousands of objects, and each write takes a few milliseconds.
const WRITE_TIMEOUT: Duration = Duration::from_secs(600);
const HELP: &str = "check that etcd runs in the first control plane, or make the cluster again with `kind-config up --recreate`";

/// Posts each line of its input to `/v3/kv/$1` over one connection, with `$2` requests under way at a time.
const POST: &str = r#"pki=/etc/kubernetes/pki/etcd
folder=$(mktemp -d) && trap 'rm -rf "$folder"' EXIT && cd "$folder" && split -a 8 -l 1 || exit
separator=
for request in x*; do
  printf '%s\n' "$separator" silent show-error fail 'noproxy=*' "data=@$request" "url=https://localhost:2379/v3/kv/$1" \
    "cacert=$pki/ca.crt" "cert=$pki/healthcheck-client.crt" "key=$pki/healthcheck-client.key"
  separator=next
done | curl --disable --fail-early --no-progress-meter --parallel --parallel-max "$2" --config -"#;

/// One key of etcd.
#[derive(Deserialize)]
pub(crate) struct KeyValue {
    #[serde(deserialize_with = "from_base64")]
    pub key: Vec<u8>,
    #[serde(default, deserialize_with = "from_base64")]
    pub value: Vec<u8>,
    #[serde(flatten)]
    pub revisions: Revisions,
    /// A key that has a lease expires by itself.
    pub lease: Option<String>,
}

/// When a key was created, and when it last changed.
#[derive(Clone, Debug, Default, Deserialize)]
pub(crate) struct Revisions {
    pub create_revision: String,
    pub mod_revision: String,
}

#[derive(Deserialize)]
struct Range {
    #[serde(default)]
    kvs: Vec<KeyValue>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Write {
    Put {
        key: String,
        value: Vec<u8>,
        condition: Condition,
    },
    Delete(String),
    /// Deletes each key in a folder, whose name has no `/` at its end.
    DeleteFolder(&'static str),
}

/// What must hold for a key to be written.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Condition {
    Absent,
    /// It has not been deleted since it was created in this revision.
    CreatedIn(String),
    /// It has not changed since this revision.
    ChangedIn(String),
}

impl Engine<'_> {
    /// Reads each key in a folder, as all were at one moment.
    pub fn read_etcd(&self, node: &str, folder: &str) -> ClientResult<Vec<KeyValue>> {
        let command = self
            .script_with_input(node, POST, &["range", "1"], &format!("{}\n", range(folder)))
            .help(HELP);
        let unreadable = command.failure("etcd's answer cannot be read");
        let range: Range = serde_json::from_str(&command.call()?).map_err(|_| unreadable)?;
        Ok(range.kvs)
    }

    /// Makes writes in order, and returns those whose condition did not hold.
    pub fn write_etcd<'w>(&self, node: &str, writes: &'w [Write]) -> ClientResult<Vec<&'w Write>> {
        let output = self.send(node, writes, "1")?;
        let answers = serde_json::Deserializer::from_str(&output).into_iter::<Json>();
        let mut skipped = Vec::new();
        for (write, answer) in writes.iter().zip(answers) {
            if answer.is_ok_and(|answer| answer["succeeded"] != true) {
                skipped.push(write);
            }
        }
        Ok(skipped)
    }

    /// Is quicker for many writes, since they share etcd's syncs to disk.
    pub fn write_etcd_in_any_order(&self, node: &str, writes: &[Write]) -> ClientResult {
        self.send(node, writes, "64").map(drop)
    }

    /// Makes each write in a revision of its own, since a watch that resumes would miss the rest of a shared one.
    fn send(&self, node: &str, writes: &[Write], at_once: &str) -> ClientResult<String> {
        if writes.is_empty() {
            return Ok(String::new());
        }
        let mut lines = String::new();
        for write in writes {
            lines.push_str(&transaction(write).to_string());
            lines.push('\n');
        }
        self.script_with_input(node, POST, &["txn", at_once], &lines)
            .help(HELP)
            .timeout(WRITE_TIMEOUT)
            .call()
    }
}

fn transaction(write: &Write) -> Json {
    match write {
        Write::Put {
            key,
            value,
            condition,
        } => {
            let key = STANDARD.encode(key);
            let (target, field, revision) = match condition {
                Condition::Absent => ("CREATE", "create_revision", "0"),
                Condition::CreatedIn(revision) => ("CREATE", "create_revision", revision.as_str()),
                Condition::ChangedIn(revision) => ("MOD", "mod_revision", revision.as_str()),
            };
            json!({
                "compare": [{"key": key, "target": target, field: revision}],
                "success": [{"request_put": {"key": key, "value": STANDARD.encode(value)}}],
            })
        }
        Write::Delete(key) => {
            json!({"success": [{"request_delete_range": {"key": STANDARD.encode(key)}}]})
        }
        Write::DeleteFolder(folder) => {
            json!({"success": [{"request_delete_range": range(folder)}]})
        }
    }
}

/// Describes the keys in a folder. The character after `/` is `0`.
fn range(folder: &str) -> Json {
    let (first, end) = (format!("{folder}/"), format!("{folder}0"));
    json!({"key": STANDARD.encode(first), "range_end": STANDARD.encode(end)})
}

fn from_base64<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<u8>, D::Error> {
    let text = String::deserialize(deserializer)?;
    STANDARD.decode(text).map_err(serde::de::Error::custom)
}
