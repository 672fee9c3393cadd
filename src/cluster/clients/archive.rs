//! An archive of `docker save`, plain or compressed with gzip or zstd.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};

use serde_json::Value as Json;

use super::containerd::Image;
use super::image_reference::{full_id, normalize};

const GZIP: &[u8] = b"\x1f\x8b";
const ZSTD: &[u8] = b"\x28\xb5\x2f\xfd";
/// No archive's list of images is larger than this.
const LARGEST_INDEX: u64 = 16 << 20;

/// Reads which images an archive holds.
pub(crate) fn images(path: &Path) -> io::Result<Vec<Image>> {
    let (index, manifest) = match decompressor(path)? {
        Some(stream) => listings(tar::Archive::new(stream).entries()?)?,
        None => listings(tar::Archive::new(File::open(path)?).entries_with_seek()?)?,
    };
    let mut images = Vec::new();
    for entry in index["manifests"].as_array().into_iter().flatten() {
        let annotations = &entry["annotations"];
        // Where this annotation is only a tag, containerd makes a name up.
        let full = annotations["org.opencontainers.image.ref.name"]
            .as_str()
            .filter(|name| name.contains('/'));
        let name = annotations["io.containerd.image.name"].as_str().or(full);
        add(
            &mut images,
            name,
            entry["digest"].as_str().unwrap_or_default(),
        );
    }
    for entry in manifest.as_array().into_iter().flatten() {
        let config = entry["Config"]
            .as_str()
            .and_then(|path| path.rsplit('/').next());
        let digest = full_id(config.unwrap_or_default().trim_end_matches(".json"));
        let tags = entry["RepoTags"]
            .as_array()
            .map(Vec::as_slice)
            .unwrap_or_default();
        for tag in tags {
            add(&mut images, tag.as_str(), &digest);
        }
        if tags.is_empty() && index.is_null() {
            add(&mut images, None, &digest);
        }
    }
    if images.is_empty() {
        return Err(io::Error::other("it lists no image"));
    }
    Ok(images)
}

fn add(images: &mut Vec<Image>, name: Option<&str>, digest: &str) {
    let names: Vec<String> = name.into_iter().map(normalize).collect();
    match images
        .iter_mut()
        .find(|image| name.is_some() && image.names == names)
    {
        Some(image) => image.digests.push(digest.into()),
        None => images.push(Image {
            names,
            digests: vec![digest.into()],
        }),
    }
}

/// Reads `index.json` and `manifest.json`, of which an archive has one or both.
fn listings(entries: tar::Entries<'_, impl Read>) -> io::Result<(Json, Json)> {
    let (mut index, mut manifest) = (Json::Null, Json::Null);
    for entry in entries {
        let entry = entry?;
        let listing = match entry.path()?.to_string_lossy().trim_start_matches("./") {
            "index.json" => &mut index,
            "manifest.json" => &mut manifest,
            _ => continue,
        };
        *listing = serde_json::from_reader(BufReader::new(entry.take(LARGEST_INDEX)))?;
    }
    Ok((index, manifest))
}

/// Returns the path of the archive as containerd can read it: itself, or a decompressed copy in `folder`.
pub(crate) fn plain(path: &Path, folder: &Path) -> io::Result<PathBuf> {
    let Some(mut stream) = decompressor(path)? else {
        return Ok(path.into());
    };
    let copy = folder.join("images.tar");
    io::copy(&mut stream, &mut File::create(&copy)?)?;
    Ok(copy)
}

fn decompressor(path: &Path) -> io::Result<Option<Box<dyn Read>>> {
    let mut file = BufReader::new(File::open(path)?);
    let start = io::BufRead::fill_buf(&mut file)?;
    if start.starts_with(GZIP) {
        return Ok(Some(Box::new(flate2::bufread::MultiGzDecoder::new(file))));
    }
    if start.starts_with(ZSTD) {
        let decoder = ruzstd::decoding::StreamingDecoder::new(file).map_err(io::Error::other)?;
        return Ok(Some(Box::new(decoder)));
    }
    Ok(None)
}
