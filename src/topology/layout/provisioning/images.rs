//! Reads the items of `loadImages`.

use super::reader::ProvisioningReader;
use super::{ImageBuild, ImageLoad, ImageOrigin};
use crate::base::collect::CollectMap;
use crate::base::diagnostic::Traced;
use crate::base::yaml::ShortOrLong;
use crate::topology::provisioning::{BuildFields, ImageFields, ImageRule};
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
                    place,
                    ..ImageLoad::default()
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
            (None, None) if fields.build.is_some() && !is_optional && !self.is_incomplete => {
                return self.refuse(
                    rule.origin,
                    "this build names no image",
                    "add `image`, as in `{image: app:dev, build: .}`",
                );
            }
            (None, archive) => self.file(archive.as_ref()?, is_optional)?,
        };
        Some(ImageLoad {
            source,
            is_archive: fields.archive.is_some(),
            pools,
            is_optional,
            origin: self.origin(fields, is_optional),
            place,
        })
    }

    fn origin(&mut self, fields: &ImageFields, is_optional: bool) -> Option<ImageOrigin> {
        let pull = fields.pull.filter(|pull| **pull).map(|pull| pull.origin);
        let origin = fields.build.as_ref().map(|build| build.origin).or(pull)?;
        let Some(image) = &fields.image else {
            return self.refuse(
                origin,
                "an archive is neither built nor pulled",
                "remove this field, or name an `image`",
            );
        };
        let Some(build) = &fields.build else {
            return Some(ImageOrigin::Pull);
        };
        if let Some(pull) = pull {
            return self.refuse(
                pull,
                "this image is both built and pulled",
                "remove `build` or `pull`",
            );
        }
        let repository = image
            .0
            .rsplit('/')
            .next()
            .and_then(|last| last.split(':').next());
        if image.0.contains('@') || repository.is_some_and(|name| name.contains(char::is_uppercase))
        {
            return self.refuse(
                origin,
                "a build cannot give an image a name with a digest or a capital letter",
                "name the image like `app:dev`",
            );
        }
        let fields = match &build.value {
            ShortOrLong::Short(folder) => &BuildFields {
                context: Some(Traced::new(folder.0.clone(), origin)),
                ..BuildFields::default()
            },
            ShortOrLong::Long(fields) => fields,
        };
        let typed = fields
            .context
            .clone()
            .unwrap_or(Traced::new(".".into(), origin));
        let context = self.file(&typed, is_optional)?;
        let mut dockerfile = None;
        if let Some(path) = &fields.dockerfile {
            let is_rooted = path.starts_with('~') || self.paths.is_absolute(path);
            let from_file = if is_rooted {
                path.value.clone()
            } else {
                format!("{}/{}", *typed, **path)
            };
            dockerfile = Some(self.file(&Traced::new(from_file, path.origin), is_optional)?);
        }
        let args = fields
            .args
            .iter()
            .filter_map(|(name, value)| Some((name.0.clone(), value.clone()?)));
        Some(ImageOrigin::Build(ImageBuild {
            context,
            dockerfile,
            args: args.collect_map(),
            target: fields.target.clone(),
        }))
    }
}
