//! A control plane's etcd, reached with the node's own `curl` and certificates.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use serde::{Deserialize, Deserializer};
use serde_json::{Value as Json, json};

use super::engine::Engine;
use super::error::ClientResult;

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
    pub mod_revision: String,
    /// A key that has a lease expires by itself.
    pub lease: Option<String>,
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
        /// With this, nothing is written if the key has changed since that revision.
        if_revision: Option<String>,
    },
    Delete(String),
    /// Deletes each key in a folder, whose name has no `/` at its end.
    DeleteFolder(&'static str),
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

    pub fn write_etcd(&self, node: &str, writes: &[Write]) -> ClientResult {
        self.send(node, writes, "1")
    }

    /// Is quicker for many writes, since they share etcd's syncs to disk.
    pub fn write_etcd_in_any_order(&self, node: &str, writes: &[Write]) -> ClientResult {
        self.send(node, writes, "64")
    }

    /// Makes each write in a revision of its own, since a watch that resumes would miss the rest of a shared one.
    fn send(&self, node: &str, writes: &[Write], at_once: &str) -> ClientResult {
        if writes.is_empty() {
            return Ok(());
        }
        let mut lines = String::new();
        for write in writes {
            lines.push_str(&transaction(write).to_string());
            lines.push('\n');
        }
        self.script_with_input(node, POST, &["txn", at_once], &lines)
            .help(HELP)
            .execute()
    }
}

fn transaction(write: &Write) -> Json {
    match write {
        Write::Put {
            key,
            value,
            if_revision,
        } => {
            let key = STANDARD.encode(key);
            let mut conditions = Vec::new();
            if let Some(revision) = if_revision {
                conditions.push(json!({"key": key, "target": "MOD", "mod_revision": revision}));
            }
            let put = json!({"key": key, "value": STANDARD.encode(value)});
            json!({"compare": conditions, "success": [{"request_put": put}]})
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
