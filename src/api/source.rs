//! Reads a [`Source`] from a file or a stream.

use std::fs::File;
use std::io;
use std::io::Read;
use std::path::Path;

use crate::base::diagnostic::{Code, Finding, Origin, Source};
use crate::base::limits;

impl Source {
    /// Reads a file. If that fails, whatever reads the source reports it, along with any other problems.
    pub fn read(path: impl AsRef<Path>) -> Self {
        let path = path.as_ref();
        let name = path.display().to_string();
        let source = File::open(path).map_or_else(
            |error| unreadable(&name, &error),
            |file| Self::from_reader(&name, file),
        );
        // A pipe, such as a shell's `<(...)`, has no folder of its own.
        match path.parent() {
            Some(folder) if path.is_file() && !crate::cluster::system::is_stream(path) => {
                source.in_folder(folder)
            }
            _ => source,
        }
    }

    /// Reads a stream, such as standard input, no further than the limit on a file's size.
    pub fn from_reader(name: &str, reader: impl Read) -> Self {
        let mut bytes = Vec::new();
        match reader
            .take(limits::FILE_BYTES as u64 + 1)
            .read_to_end(&mut bytes)
        {
            Ok(_) => Self::from_bytes(name, &bytes),
            Err(error) => unreadable(name, &error),
        }
    }
}

fn unreadable(name: &str, error: &io::Error) -> Source {
    let (cause, help) = match error.kind() {
        io::ErrorKind::NotFound => (
            "there is no such file".into(),
            "check the path; `kind-config init` writes a starter topology.yaml",
        ),
        io::ErrorKind::IsADirectory => ("it is a folder".into(), "name a file in it"),
        _ => (error.to_string(), "check the path and its permissions"),
    };
    let fault = Finding::error(
        Code::UnreadableFile,
        Origin::DEFAULT,
        format!("cannot read {name}: {cause}"),
    );
    Source::faulty(name, "", Some(fault.help(help)))
}
