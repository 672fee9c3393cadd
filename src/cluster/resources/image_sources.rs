//! The items of `loadImages`, as the engine or an archive has them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use crate::base::error::Error;
use crate::cluster::clients::archive;
use crate::cluster::clients::containerd::Image;
use crate::cluster::clients::engine::Engine;
use crate::cluster::clients::image_reference::{full_id, is_id_of, normalize};
use crate::cluster::handle::ClusterHandle;
use crate::topology::layout::provisioning::ImageLoad;

/// An item of `loadImages` that is there to load.
#[derive(Clone)]
pub(in crate::cluster) struct ImageSource {
    pub load: ImageLoad,
    pub images: Vec<Image>,
    /// The platform that the engine has the image for.
    pub platform: Option<String>,
}

/// Refuses an item that is absent, unless it is optional or is still to be built or pulled.
pub(in crate::cluster) fn check_sources(
    loads: &[ImageLoad],
    engine: &Engine<'_>,
) -> Result<(), Error> {
    for (load, source) in loads.iter().zip(look_up(loads, engine)?) {
        if source.is_none() && !load.is_optional && load.origin.is_none() {
            return Err(missing(load));
        }
    }
    Ok(())
}

/// Returns the item that gives each name, as containerd writes it.
pub(in crate::cluster) fn image_names<'l>(
    loads: &'l [ImageLoad],
    engine: &Engine<'_>,
) -> Result<BTreeMap<String, &'l ImageLoad>, Error> {
    let mut names = BTreeMap::new();
    for load in loads {
        let may_be_id = load
            .source
            .trim_start_matches("sha256:")
            .bytes()
            .all(|byte| byte.is_ascii_hexdigit());
        if !load.is_archive && !may_be_id {
            names.insert(normalize(&load.source), load);
            continue;
        }
        for source in look_up(std::slice::from_ref(load), engine)?
            .into_iter()
            .flatten()
        {
            names.extend(
                source
                    .images
                    .into_iter()
                    .flat_map(|image| image.names)
                    .map(|name| (name, load)),
            );
        }
    }
    Ok(names)
}

/// Returns a digest for each of some names that `loadImages` gives, which changes when the image does.
pub(super) fn image_digests(
    names: &BTreeSet<String>,
    cluster: &ClusterHandle<'_>,
) -> Result<BTreeMap<String, String>, Error> {
    let mut digests = BTreeMap::new();
    if names.is_empty() {
        return Ok(digests);
    }
    let mut loads = Vec::new();
    for (name, load) in image_names(&cluster.plan.provisioning.images, &cluster.engine)? {
        if names.contains(&name) {
            loads.push(load.clone());
        }
    }
    for source in look_up(&loads, &cluster.engine)?.into_iter().flatten() {
        for image in source.images {
            for name in image.names.iter().filter(|name| names.contains(*name)) {
                digests.insert(name.clone(), image.digests.join(" "));
            }
        }
    }
    Ok(digests)
}

/// Finds each item's images, in the engine or in its archive.
pub(super) fn look_up(
    loads: &[ImageLoad],
    engine: &Engine<'_>,
) -> Result<Vec<Option<ImageSource>>, Error> {
    let found = engine.executor.each(loads, |load| {
        if load.is_archive {
            in_archive(load)
        } else {
            in_engine(load, engine)
        }
    });
    found.into_iter().collect()
}

pub(super) fn missing(load: &ImageLoad) -> Error {
    let what = if load.is_archive {
        "there is no archive"
    } else {
        "the engine has no image"
    };
    Error::Missing {
        place: load.place.clone(),
        what: format!("{what} {}", load.source),
    }
}

fn in_archive(load: &ImageLoad) -> Result<Option<ImageSource>, Error> {
    let path = Path::new(&load.source);
    if !path.is_file() {
        return Ok(None);
    }
    let images = archive::images(path).map_err(|cause| unreadable(load, &cause))?;
    Ok(Some(ImageSource {
        load: load.clone(),
        images,
        platform: None,
    }))
}

pub(super) fn unreadable(load: &ImageLoad, cause: &std::io::Error) -> Error {
    // A parser's complaint may quote the file's bytes.
    let cause: String = crate::base::diagnostic::one_line(&cause.to_string())
        .chars()
        .take(40)
        .collect();
    Error::Unusable {
        place: load.place.clone(),
        what: format!(
            "{} is no tar archive of images ({cause}); make it with `docker save`, and compress it only with gzip or zstd",
            load.source
        ),
    }
}

fn in_engine(load: &ImageLoad, engine: &Engine<'_>) -> Result<Option<ImageSource>, Error> {
    let Some(found) = engine.inspect("image", &load.source)? else {
        return Ok(None);
    };
    let id = found["Id"].as_str().unwrap_or_default();
    let mut names = vec![normalize(&load.source)];
    if is_id_of(&load.source, id) {
        let tags = found["RepoTags"].as_array().into_iter().flatten();
        names = tags.filter_map(|tag| tag.as_str()).map(normalize).collect();
    }
    let architecture = found["Architecture"]
        .as_str()
        .filter(|name| !name.is_empty());
    Ok(Some(ImageSource {
        load: load.clone(),
        images: vec![Image {
            names,
            digests: vec![full_id(id)],
        }],
        platform: architecture.map(|name| format!("linux/{name}")),
    }))
}
