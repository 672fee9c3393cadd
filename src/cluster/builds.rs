//! Builds and pulls the images of `loadImages` in the engine, before any is loaded.

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use super::clients::engine::Engine;
use super::progress::Progress;
use super::reporter::Reporter;
use super::runner::{Failure, Runner, Step};
use crate::base::error::Error;
use crate::topology::layout::provisioning::{ImageBuild, ImageLoad, ImageOrigin};

/// A build that the engine has in its cache ends sooner, and is shown without its output.
const QUIET: Duration = Duration::from_secs(3);

/// What one command has built or pulled, by the image's name. The clusters of a topology share it.
#[derive(Default)]
pub(super) struct Builds(Mutex<HashMap<String, ImageOrigin>>);

impl Builds {
    /// Builds and pulls in order, since one image may be the base of the next.
    pub fn run(&self, loads: &[ImageLoad], runner: &mut Runner<'_, '_>) -> Result<(), Failure> {
        let engine = &runner.cluster.engine;
        let mut done = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        for load in loads {
            let Some(origin) = &load.origin else { continue };
            let verb = if *origin == ImageOrigin::Pull {
                "Pulling"
            } else {
                "Building"
            };
            runner.run(
                &Step::titled("images", format!("{verb} {}", load.source)),
                |reporter| {
                    match (done.get(&load.source), origin) {
                        (Some(earlier), _) if earlier == origin => {}
                        (Some(_), _) => return Err(two_images(load).into()),
                        (None, ImageOrigin::Pull) => pull(load, engine, reporter)?,
                        (None, ImageOrigin::Build(settings)) => {
                            build(load, settings, engine, reporter)?;
                        }
                    }
                    Ok(())
                },
            )?;
            done.insert(load.source.clone(), origin.clone());
        }
        Ok(())
    }
}

fn two_images(load: &ImageLoad) -> Error {
    Error::Unusable {
        place: load.place.clone(),
        what: format!(
            "the topology makes {} in two ways; give each image a name of its own",
            load.source
        ),
    }
}

fn pull(load: &ImageLoad, engine: &Engine<'_>, reporter: &mut Reporter<'_>) -> Result<(), Error> {
    if engine.inspect("image", &load.source)?.is_some() {
        return Ok(());
    }
    reporter.begin();
    let Err(error) = engine.pull(&load.source) else {
        return Ok(());
    };
    if !matches!(error, Error::Program { .. }) {
        return Err(error);
    }
    if load.is_optional {
        reporter.warn(format!(
            "the optional image {} is skipped: {}",
            load.source,
            error.summary()
        ));
        return Ok(());
    }
    Err(Error::Unusable {
        place: load.place.clone(),
        what: format!(
            "the engine cannot pull {}; check its name, the network and `docker login`\n  {}",
            load.source,
            error.summary()
        ),
    })
}

fn build(
    load: &ImageLoad,
    settings: &ImageBuild,
    engine: &Engine<'_>,
    reporter: &mut Reporter<'_>,
) -> Result<(), Error> {
    for path in [Some(&settings.context), settings.dockerfile.as_ref()]
        .into_iter()
        .flatten()
    {
        match Path::new(path).exists() {
            true => {}
            false if load.is_optional => return Ok(()),
            false => {
                let what = format!("there is no {path} to build {} from", load.source);
                return Err(Error::Missing {
                    place: load.place.clone(),
                    what,
                });
            }
        }
    }
    reporter.begin();
    let system = engine.executor.system;
    let (started, mut held_back) = (system.now(), Vec::new());
    let mut show = |lines: &mut Vec<String>| {
        for line in lines.drain(..) {
            reporter.send(Progress::Output(&line));
        }
    };
    let outcome = engine.build(&load.source, settings).run_with(&mut |line| {
        held_back.extend(line.map(String::from));
        if system.now() - started >= QUIET {
            show(&mut held_back);
        }
        Ok(())
    });
    if let Err(Error::Program { output, .. }) = &outcome {
        show(&mut held_back);
        let error = Error::after_output(
            &load.place,
            &format!("build {}", load.source),
            output,
            Vec::new(),
        );
        return Err(error.with_step_help("correct what the build reports, and run this again"));
    }
    outcome.map(drop)
}
