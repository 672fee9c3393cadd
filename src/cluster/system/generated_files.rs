//! Writes a folder of generated files so that no one ever sees a part of it.

use std::io::Write;
use std::path::Path;
use std::{fs, io};

use crate::base::error::Error;
use crate::kind::GeneratedFolder;

pub(crate) fn write_generated_folder(folder: &GeneratedFolder) -> Result<(), Error> {
    let path = Path::new(&folder.path);
    write(folder, path).map_err(super::write_error(path.parent().unwrap_or(path)))
}

fn write(folder: &GeneratedFolder, path: &Path) -> io::Result<()> {
    let is_complete = || {
        folder.files.iter().all(|(name, text)| {
            fs::read(path.join(name)).is_ok_and(|found| found == text.as_bytes())
        })
    };
    if is_complete() {
        return Ok(());
    }
    let parent = path.parent().unwrap_or(path);
    fs::create_dir_all(parent)?;
    let staging = tempfile::Builder::new()
        .prefix(".staging-")
        .tempdir_in(parent)?;
    for (name, text) in &folder.files {
        let file = staging.path().join(name);
        fs::create_dir_all(file.parent().unwrap_or(&file))?;
        let mut file = fs::File::create(file)?;
        file.write_all(text.as_bytes())?;
        file.sync_all()?;
    }
    // If the rename fails, another run got there first with the same content, or the folder is damaged.
    if fs::rename(staging.path(), path).is_ok() || is_complete() {
        return Ok(());
    }
    // A running cluster may have the folder mounted, so it is repaired in place.
    for name in folder.files.keys() {
        let file = path.join(name);
        fs::create_dir_all(file.parent().unwrap_or(path))?;
        fs::rename(staging.path().join(name), file)?;
    }
    Ok(())
}
