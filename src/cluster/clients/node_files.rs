//! Small files in a node, in which we keep what must not depend on the API server.

use std::io::Read;
use std::path::Path;

use super::engine::Engine;
use super::error::{ClientResult, ErrorKind};

const READ: &str = r#"if test -e "$1"; then cat "$1"; fi"#;
/// Replaces the file only once all `$2` bytes have arrived, since the input just ends if we are killed.
const WRITE: &str = r#"umask 077 && staged=$(mktemp "$1.XXXXXX") && trap 'rm -f "$staged"' EXIT &&
cat >"$staged" && test "$(wc -c <"$staged")" -eq "$2" && mv "$staged" "$1""#;

impl Engine<'_> {
    /// Reads a file of a running node. The text is empty if there is no such file.
    pub fn read_file(&self, node: &str, path: &str) -> ClientResult<String> {
        self.script(node, READ, &[path]).call()
    }

    /// Replaces a file of a running node, wholly or not at all.
    pub fn write_file(&self, node: &str, path: &str, text: &str) -> ClientResult {
        self.script_with_input(node, WRITE, &[path, &text.len().to_string()], text)
            .help("check that the engine's disk has room")
            .execute()
    }

    /// Reads a file of a node that may be stopped or paused. The text is empty if there is no such file or node.
    pub fn copy_out(&self, node: &str, path: &str) -> ClientResult<String> {
        // nerdctl cannot copy to its standard output.
        let outcome = if self.is_docker_or_podman() {
            let copy = self.command(&["cp"]).args([&format!("{node}:{path}"), "-"]);
            copy.call()
                .map(|archive| only_file(&archive).unwrap_or_default())
        } else {
            self.read_file(node, path)
        };
        match outcome {
            Err(failure) if failure.kind == ErrorKind::NotFound => Ok(String::new()),
            other => other,
        }
    }

    /// Copies a file of the host into a node that may be stopped or paused.
    pub fn copy_in(&self, file: &Path, node: &str, path: &str) -> ClientResult {
        let copy = self.command(&["cp"]).arg(file);
        copy.arg(format!("{node}:{path}")).execute()
    }
}

fn only_file(archive: &str) -> Option<String> {
    let mut archive = tar::Archive::new(archive.as_bytes());
    let mut text = String::new();
    let mut entry = archive.entries().ok()?.next()?.ok()?;
    entry.read_to_string(&mut text).ok()?;
    Some(text)
}
