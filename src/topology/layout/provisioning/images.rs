//! Reads the items of `loadImages`.

use super::ImageLoad;
use super::reader::ProvisioningReader;
use crate::base::diagnostic::Traced;
use crate::base::yaml::ShortOrLong;
use crate::topology::provisioning::ImageRule;
use crate::topology::scalars::ImageOrArchive;

impl ProvisioningReader<'_> {
    pub fn image(&mut self, rule: &Traced<ImageRule>) -> Option<ImageLoad> {
        let place = self.paths.place(rule.origin);
        let fields = match &rule.value {
            ShortOrLong::Short(short) => {
                let source = match short {
                    ImageOrArchive::Image(image) => image.0.clone(),
                    ImageOrArchive::Archive(path) => {
                        self.file(&Traced::new(path.clone(), rule.origin), false)?
                    }
                };
                return Some(ImageLoad {
                    source,
                    is_archive: matches!(short, ImageOrArchive::Archive(_)),
                    pools: None,
                    is_optional: false,
                    place,
                });
            }
            ShortOrLong::Long(fields) => fields,
        };
        let (pools, is_optional) = (
            self.pools(&fields.pools),
            fields.optional.unwrap_or_default(),
        );
        let source = match (&fields.image, &fields.archive) {
            (Some(_), Some(archive)) => {
                return self.refuse(
                    archive.origin,
                    "this has both an image and an archive",
                    "make it two items",
                );
            }
            (Some(image), None) => image.0.clone(),
            (None, archive) => self.file(archive.as_ref()?, is_optional)?,
        };
        Some(ImageLoad {
            source,
            is_archive: fields.archive.is_some(),
            pools,
            is_optional,
            place,
        })
    }
}
