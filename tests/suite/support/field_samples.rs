//! A layer for each field of a topology, from `tests/cluster-api-fields.txt`.

use super::Sandbox;

#[derive(Clone, Copy, Debug)]
pub struct Sample {
    pub path: &'static str,
    pub layer: &'static str,
    /// Text that the manifests gain, or `!` and the code of a finding.
    pub expected: &'static str,
}

pub fn all() -> Vec<Sample> {
    let mut samples = Vec::new();
    for line in include_str!("../../cluster-api-fields.txt").lines() {
        if !line.starts_with('#') {
            let [path, layer, expected] = line.split(" | ").collect::<Vec<_>>().try_into().unwrap();
            samples.push(Sample {
                path,
                layer,
                expected,
            });
        }
    }
    samples
}

/// A folder with the topology that the samples go over, and the files that they name.
pub fn sandbox() -> Sandbox {
    Sandbox::with("pools: {w: 2}")
        .file("file.txt", "the text of the file\n")
        .file("folder/Dockerfile", "")
}
