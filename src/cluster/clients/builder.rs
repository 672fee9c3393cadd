//! The calls that give the engine an image.

use super::engine::Engine;
use super::image_reference::normalize;
use crate::base::error::Error;
use crate::cluster::system::Program;
use crate::topology::layout::provisioning::ImageBuild;

impl<'a> Engine<'a> {
    /// Returns the name by which the engine finds an image in a registry. podman assumes no registry.
    pub fn pulled_name(&self, image: &str) -> String {
        if self.is_podman() {
            normalize(image)
        } else {
            image.into()
        }
    }

    pub fn pull(&self, image: &str) -> Result<(), Error> {
        let command = self
            .command(&["pull"])
            .arg("--")
            .arg(self.pulled_name(image));
        command.without_timeout().run().map(drop)
    }

    pub fn build(&self, image: &str, settings: &ImageBuild) -> Program<'a> {
        let mut command = self.command(&["build"]).flag("tag", image);
        for (name, value) in [("file", &settings.dockerfile), ("target", &settings.target)] {
            if let Some(value) = value {
                command = command.flag(name, value);
            }
        }
        for (name, value) in &settings.args {
            command = command.flag("build-arg", format!("{name}={value}"));
        }
        command
            .arg(&settings.context)
            // An attestation has the time in it, and would give an unchanged image a new ID.
            .env("BUILDX_NO_DEFAULT_ATTESTATIONS", "1")
            .merging_output()
            .without_timeout()
    }
}
