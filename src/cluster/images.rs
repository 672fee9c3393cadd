//! Loads images: one save for the nodes that lack the same ones, and imports in parallel.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::PathBuf;

use super::engine::Engine;
use crate::base::error::Error;
use crate::base::fingerprint::fingerprint;
use crate::cluster::system;
use crate::cluster::system::Program;
use crate::topology::layout::provisioning::ImageLoad;

/// A line for each argument: its digest, and the other names of that, of which one is its ID. An archive leaves a file.
const LOOK: &str = r#"all=$(ctr -n k8s.io images ls) || exit
for name; do
    case $name in
    /*) [ ! -e "$name" ] || printf %s "$name" ;;
    *) echo "$all" | awk -v name="$name" '{ names[$3] = names[$3] " " $1 } $1 == name { own = $3 } END { if (own) printf "%s%s", own, names[own] }' ;;
    esac
    echo
done"#;
/// The node's own platform alone: an engine may have only that part of a multi-platform image.
const IMPORT: &str = r#"snapshotter=$(containerd config dump | sed -n "s/^ *snapshotter = .\([a-z-][a-z-]*\).$/\1/p" | head -n 1)
ctr -n k8s.io images import --digests --snapshotter="${snapshotter:-overlayfs}" - && for mark; do touch "$mark"; done"#;
const ARCHIVE_MARK: &str = "/var/lib/containerd/kind-config-archive-";

/// An image or an archive that is there to load.
pub(super) struct Loadable<'a> {
    load: &'a ImageLoad,
    /// What a node is asked for, and what is in its answer if it has it.
    name: String,
    id: String,
}

/// A node's container, and its pool.
pub(super) type Receiver<'a> = (&'a str, Option<&'a str>);

/// Less those that are optional and absent.
pub(super) fn find<'a>(
    loads: &'a [ImageLoad],
    engine: &Engine<'_>,
) -> Result<Vec<Loadable<'a>>, Error> {
    let mut all = Vec::new();
    for (load, found) in loads
        .iter()
        .zip(engine.executor.each(loads, |load| identify(load, engine)))
    {
        match found? {
            Some((name, id)) => all.push(Loadable { load, name, id }),
            None if load.is_optional => {}
            None => {
                let what = if load.is_archive {
                    "there is no archive"
                } else {
                    "the engine has no image"
                };
                return Err(Error::Missing {
                    place: load.place.clone(),
                    what: format!("{what} {}", load.source),
                });
            }
        }
    }
    Ok(all)
}

fn identify(load: &ImageLoad, engine: &Engine<'_>) -> Result<Option<(String, String)>, Error> {
    if load.is_archive {
        let file = std::fs::metadata(&load.source)
            .ok()
            .filter(std::fs::Metadata::is_file);
        let state =
            file.map(|file| format!("{} {} {:?}", load.source, file.len(), file.modified().ok()));
        return Ok(state
            .map(|state| fingerprint([state.as_str()]))
            .map(|id| (format!("{ARCHIVE_MARK}{id}"), id)));
    }
    let image = engine.inspect("image", &load.source)?;
    Ok(image.and_then(|image| Some((full_name(&load.source), image["Id"].as_str()?.into()))))
}

/// Refuses a file that starts neither as a tar archive nor as a compressed one.
pub(super) fn check_archive(load: &ImageLoad) -> Result<(), Error> {
    const SIGNATURES: [(usize, &[u8]); 3] =
        [(257, b"ustar"), (0, b"\x1f\x8b"), (0, b"\x28\xb5\x2f\xfd")];
    let mut start = Vec::new();
    // One that is missing has been refused already, or is optional.
    if File::open(&load.source)
        .and_then(|file| file.take(512).read_to_end(&mut start))
        .is_err()
    {
        return Ok(());
    }
    if SIGNATURES.iter().any(|(offset, bytes)| {
        start
            .get(*offset..)
            .is_some_and(|rest| rest.starts_with(bytes))
    }) {
        return Ok(());
    }
    let what = format!(
        "{} is no tar archive; make it with `docker save`",
        load.source
    );
    Err(Error::Unusable {
        place: load.place.clone(),
        what,
    })
}

/// As containerd names it.
pub(super) fn full_name(image: &str) -> String {
    let has_tag = image
        .rsplit('/')
        .next()
        .is_some_and(|last| last.contains([':', '@']));
    let tagged = if has_tag {
        image.into()
    } else {
        format!("{image}:latest")
    };
    match tagged.split_once('/') {
        None => format!("docker.io/library/{tagged}"),
        Some((host, _)) if host.contains(['.', ':']) || host == "localhost" => tagged,
        Some(_) => format!("docker.io/{tagged}"),
    }
}

/// Tells of each image that a node gets, or in a dry run would get.
pub(super) fn load(
    images: &[Loadable<'_>],
    nodes: &[Receiver<'_>],
    engine: &Engine<'_>,
    is_dry_run: bool,
) -> Result<Vec<String>, Error> {
    let lacking = engine
        .executor
        .each(nodes, |node| lacking(images, *node, engine));
    let mut batches: BTreeMap<Vec<usize>, Vec<&str>> = BTreeMap::new();
    let mut changes = Vec::new();
    for ((container, _), lacking) in nodes.iter().zip(lacking) {
        let lacking = lacking?;
        changes.extend(
            lacking
                .iter()
                .map(|index| format!("{container}: load {}", images[*index].load.source)),
        );
        let (archives, of_engine): (Vec<usize>, Vec<usize>) = lacking
            .into_iter()
            .partition(|index| images[*index].load.is_archive);
        for batch in archives
            .into_iter()
            .map(|index| vec![index])
            .chain([of_engine])
            .filter(|batch| !batch.is_empty())
        {
            batches.entry(batch).or_default().push(container);
        }
    }
    for (batch, containers) in batches.iter().filter(|_| !is_dry_run) {
        import(
            &batch
                .iter()
                .map(|index| &images[*index])
                .collect::<Vec<_>>(),
            containers,
            engine,
        )?;
    }
    Ok(changes)
}

fn lacking(
    images: &[Loadable<'_>],
    (container, pool): Receiver<'_>,
    engine: &Engine<'_>,
) -> Result<Vec<usize>, Error> {
    let is_wanted = |image: &Loadable<'_>| {
        image
            .load
            .pools
            .as_ref()
            .is_none_or(|pools| pools.iter().any(|each| Some(each.as_str()) == pool))
    };
    let wanted: Vec<usize> = (0..images.len())
        .filter(|index| is_wanted(&images[*index]))
        .collect();
    let names: Vec<&str> = wanted
        .iter()
        .map(|index| images[*index].name.as_str())
        .collect();
    let answers = if names.is_empty() {
        String::new()
    } else {
        engine.script(container, LOOK, &names).run()?
    };
    let mut answers = answers.lines();
    Ok(wanted
        .into_iter()
        .filter(|index| {
            !answers
                .next()
                .is_some_and(|answer| answer.contains(&images[*index].id))
        })
        .collect())
}

/// One archive, or some images of the engine.
fn import(batch: &[&Loadable<'_>], containers: &[&str], engine: &Engine<'_>) -> Result<(), Error> {
    let folder = system::private_folder()?;
    let archive = batch.first().filter(|first| first.load.is_archive);
    let path = archive.map_or_else(
        || folder.path().join("images.tar"),
        |archive| PathBuf::from(&archive.load.source),
    );
    if archive.is_none() {
        let save = engine
            .command(&["save"])
            .flag("output", &path)
            .without_timeout();
        // Without this, podman takes the later names for tags of the first image.
        let save = if engine.name() == "podman" {
            save.arg("--multi-image-archive")
        } else {
            save
        };
        batch
            .iter()
            .map(|image| &image.load.source)
            .fold(save, Program::arg)
            .run()?;
    }
    let outcomes = engine.executor.each(containers, |container| {
        let file = File::open(&path).map_err(|cause| Error::Missing {
            place: path.display().to_string(),
            what: cause.to_string(),
        })?;
        let exec = engine
            .command(&["exec"])
            .arg("--privileged")
            .arg("--interactive")
            .arg(container);
        let import = ["sh", "-c", IMPORT, "sh"]
            .into_iter()
            .chain(archive.map(|archive| archive.name.as_str()))
            .fold(exec, Program::arg);
        import
            .help("check that the archive is one of `docker save`, and that the disk has room")
            .input_file(file)
            .without_timeout()
            .run()
    });
    outcomes
        .into_iter()
        .try_for_each(|outcome| outcome.map(drop))
}

#[test]
fn names_are_as_containerd_has_them() {
    assert_eq!(full_name("app"), "docker.io/library/app:latest");
    assert_eq!(full_name("team/app:1"), "docker.io/team/app:1");
    assert_eq!(full_name("localhost:5001/app"), "localhost:5001/app:latest");
}
