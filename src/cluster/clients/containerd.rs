//! The images in a node's containerd.

use std::fs::File;
use std::path::Path;

use serde_json::Value as Json;

use super::engine::Engine;
use super::error::ClientResult;
use super::image_reference::{is_id_of, normalize};
use crate::base::error::Error;

const LIST: &str = "uname -m && ctr -n k8s.io images ls";
/// Imports only the node's own platform, since an engine may have only that part of a multi-platform image.
const IMPORT: &str = r#"snapshotter=$(containerd config dump | sed -n "s/^ *snapshotter = .\([a-z-][a-z-]*\).$/\1/p" | head -n 1)
platform=$(ctr images import --help | grep -q -e ' --platform ' && echo "--platform=$1")
ctr -n k8s.io images import --digests --snapshotter="${snapshotter:-overlayfs}" $platform -"#;
const CONTENT: &str = r#"ctr -n k8s.io content get "$1" 2>/dev/null || true"#;
const TAG: &str = r#"ctr -n k8s.io images tag --force "$@""#;

/// An image that nodes should have.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Image {
    /// The names that pods know it by, normalized. An image that was saved by its ID has none.
    pub names: Vec<String>,
    /// The digests of its manifest or its config, either of which tells it from another image of its name.
    pub digests: Vec<String>,
}

/// What `ctr images ls` says of one node.
#[derive(Clone, Debug)]
pub(crate) struct NodeImages {
    /// The node's own platform, such as `linux/amd64`.
    pub platform: String,
    rows: Vec<Row>,
}

#[derive(Clone, Debug)]
struct Row {
    name: String,
    digest: String,
    platforms: Vec<String>,
}

impl Engine<'_> {
    pub fn node_images(&self, node: &str) -> ClientResult<NodeImages> {
        let output = self.script(node, LIST, &[]).call()?;
        let mut lines = output.lines();
        let architecture = match lines.next().unwrap_or_default() {
            "x86_64" => "amd64",
            "aarch64" => "arm64",
            other => other,
        };
        let mut rows = Vec::new();
        for line in lines {
            let columns: Vec<&str> = line.split_whitespace().collect();
            if let [name, _, digest, rest @ ..] = &columns[..] {
                let platforms = rest.iter().flat_map(|column| column.split(','));
                rows.push(Row {
                    name: (*name).into(),
                    digest: (*digest).into(),
                    platforms: platforms
                        .filter(|word| word.starts_with("linux/"))
                        .map(String::from)
                        .collect(),
                });
            }
        }
        Ok(NodeImages {
            platform: format!("linux/{architecture}"),
            rows,
        })
    }

    /// Imports a tar archive that is not compressed.
    pub fn import(&self, node: &str, platform: &str, archive: &Path) -> Result<(), Error> {
        let file = File::open(archive).map_err(|cause| Error::Missing {
            place: archive.display().to_string(),
            what: cause.to_string(),
        })?;
        self.command(&["exec"])
            .args(["--privileged", "--interactive", node, "sh", "-c", IMPORT, "sh", platform])
            .help("check that the image has a part for the node's architecture, and that the disk has room")
            .input_file(file)
            .without_timeout()
            .run()
            .map(drop)
    }

    /// Follows an index or a manifest to the image's config. Returns `None` if the node no longer has it.
    pub fn config_digest(
        &self,
        node: &str,
        digest: &str,
        platform: &str,
    ) -> ClientResult<Option<String>> {
        let mut digest = digest.to_owned();
        // An archive's index may hold an image's index, which holds the manifest.
        for _ in 0..3 {
            let content: Json =
                serde_json::from_str(&self.script(node, CONTENT, &[&digest]).call()?)
                    .unwrap_or_default();
            if let Some(config) = content["config"]["digest"].as_str() {
                return Ok(Some(config.into()));
            }
            let fits = |part: &&Json| {
                let architecture = part["platform"]["architecture"].as_str();
                architecture.is_none_or(|name| platform == format!("linux/{name}"))
            };
            let part = content["manifests"]
                .as_array()
                .into_iter()
                .flatten()
                .find(fits);
            match part.and_then(|part| part["digest"].as_str()) {
                Some(next) => digest = next.into(),
                None => break,
            }
        }
        Ok(None)
    }

    /// Gives an image in a node one more name, which another image may have had.
    pub fn tag(&self, node: &str, existing: &str, name: &str) -> ClientResult {
        self.script(node, TAG, &[existing, name]).execute()
    }
}

impl NodeImages {
    /// Whether the node has the image under all its names.
    pub fn has(&self, image: &Image) -> bool {
        self.any_name_of(image).is_some() && self.missing_names(image).is_empty()
    }

    /// Whether the node has any image under this name, as the user wrote it.
    pub fn has_name(&self, name: &str) -> bool {
        let normalized = normalize(name);
        self.rows
            .iter()
            .any(|row| row.name == normalized || is_id_of(name, &row.name))
    }

    /// Returns the digest of the manifest or the index that has exactly this name.
    pub fn digest_of(&self, name: &str) -> Option<&str> {
        let row = self.rows.iter().find(|row| row.name == name)?;
        Some(&row.digest)
    }

    /// Returns a name under which the node has the image's content.
    pub fn any_name_of(&self, image: &Image) -> Option<&str> {
        self.rows_of(image).first().map(|row| row.name.as_str())
    }

    pub fn missing_names<'i>(&self, image: &'i Image) -> Vec<&'i str> {
        let rows = self.rows_of(image);
        let names = image.names.iter().map(String::as_str);
        names
            .filter(|name| !rows.iter().any(|row| row.name == *name))
            .collect()
    }

    /// Returns the names under which containerd looks for an image that has no tag, and that `ctr` did not give it.
    ///
    /// `ctr` calls it `import-DATE@DIGEST`. containerd 2 puts a registry before that, and then cannot start a container.
    pub fn missing_aliases(&self, image: &Image) -> Vec<String> {
        let mut aliases = Vec::new();
        if image.names.iter().all(|name| name.contains('@')) {
            for row in self.rows_of(image) {
                if row.name.starts_with("import-") {
                    aliases.push(normalize(&row.name));
                }
            }
        }
        aliases
    }

    /// Returns the platforms of an image in the node, if the node's own is not among them.
    pub fn foreign_platforms(&self, image: &Image) -> Option<String> {
        let mut rows = self.rows.iter();
        let row = rows
            .find(|row| image.digests.contains(&row.digest) || image.digests.contains(&row.name))?;
        let fits = row.platforms.is_empty()
            || row
                .platforms
                .iter()
                .any(|each| each.starts_with(&self.platform));
        if fits {
            None
        } else {
            Some(row.platforms.join(", "))
        }
    }

    /// Finds the rows of an image. containerd names each image after its config's digest too.
    fn rows_of(&self, image: &Image) -> Vec<&Row> {
        let mut digests: Vec<&String> = image.digests.iter().collect();
        for row in self
            .rows
            .iter()
            .filter(|row| image.digests.contains(&row.name))
        {
            digests.push(&row.digest);
        }
        self.rows
            .iter()
            .filter(|row| digests.contains(&&row.digest))
            .collect()
    }
}
