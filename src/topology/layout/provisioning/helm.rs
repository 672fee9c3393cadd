//! Reads a `helm` step.

use std::path::Path;

use super::reader::ProvisioningReader;
use super::{HelmRelease, is_url};
use crate::base::diagnostic::{Traced, quoted};
use crate::base::k8s::is_dns_subdomain;
use crate::base::yaml::{ShortOrLong, Value, ValueKind};
use crate::topology::provisioning::{HelmFields, HelmRule, items_of};
use crate::topology::section::is_integer_or_boolean;

const LONGEST_RELEASE_NAME: usize = 53;

impl ProvisioningReader<'_> {
    pub fn helm(&mut self, rule: &Traced<HelmRule>, may_be_absent: bool) -> Option<HelmRelease> {
        let fields = match &rule.value {
            ShortOrLong::Short(chart) => &HelmFields {
                chart: Some(Traced::new(chart.0.clone(), rule.origin)),
                ..HelmFields::default()
            },
            ShortOrLong::Long(fields) => fields,
        };
        let Some(chart) = fields.chart.as_ref().filter(|chart| !chart.is_empty()) else {
            if self.is_incomplete {
                return None;
            }
            let help = "write it like `helm: {chart: ./chart}`; to make the step optional, give it a `when`";
            return self.refuse(rule.origin, "this step names no chart", help);
        };
        let is_local = self.is_local(chart, fields)?;
        let path = if is_local {
            self.file(chart, may_be_absent)?
        } else {
            chart.value.clone()
        };
        let release = match &fields.release {
            Some(release) => release.clone(),
            None => Traced::new(self.chart_name(&path, is_local), chart.origin),
        };
        if !is_dns_subdomain(&release) || release.len() > LONGEST_RELEASE_NAME {
            let message = format!("{} is not a valid name for a release", quoted(&release));
            return self.refuse(
                release.origin,
                &message,
                "set `release` to up to 53 lower-case letters, digits and `-`",
            );
        }
        let mut values = Vec::new();
        for file in fields.values.as_ref().map(items_of).unwrap_or_default() {
            values.push(if is_url(&file) {
                file.value
            } else {
                self.file(&file, may_be_absent)?
            });
        }
        let mut set = Vec::new();
        for (key, value) in fields
            .set
            .iter()
            .filter(|(_, value)| !value.origin.is_blank())
        {
            if !is_path_of_value(key) {
                let message = format!("{} is not the path of a Helm value", quoted(key));
                return self.refuse(
                    key.origin,
                    &message,
                    r"write it like `image.tag: v1`, `hosts[0]: a` or `labels.example\.com/a: b`",
                );
            }
            set.push(set_flag(key, value));
        }
        Some(HelmRelease {
            name: release.value,
            namespace: fields.namespace.as_ref().map(|name| name.0.clone()),
            chart: path,
            is_local,
            repo: fields.repo.as_ref().map(|url| url.value.clone()),
            version: fields.version.clone(),
            values,
            set,
        })
    }

    /// Tells a path from `REPOSITORY/NAME` as Helm does, by whether it exists.
    fn is_local(&mut self, chart: &Traced<String>, fields: &HelmFields) -> Option<bool> {
        let starts_as_path = chart.starts_with(['.', '/', '~']) || self.paths.is_absolute(chart);
        if chart.starts_with('-') {
            return self.refuse(
                chart.origin,
                "Helm would take this chart for a flag",
                "start a path with `./`",
            );
        }
        match &fields.repo {
            Some(repo) if !is_url(repo) => self.refuse(
                repo.origin,
                "`repo` must be a URL that starts with `http://` or `https://`",
                "write a registry's chart as `chart: oci://HOST/NAME`, with no `repo`",
            ),
            Some(repo) if starts_as_path || chart.contains("://") => self.refuse(
                repo.origin,
                "this chart has a place of its own, and so no `repo`",
                "remove `repo`, or give only the chart's name",
            ),
            Some(_) => Some(false),
            None if chart.contains("://") => Some(false),
            None => {
                let path = self.paths.absolute(chart, chart.origin, self.findings)?;
                Some(
                    starts_as_path
                        || chart.matches('/').count() != 1
                        || self.paths.host.exists(path.as_ref()),
                )
            }
        }
    }

    fn chart_name(&self, chart: &str, is_local: bool) -> String {
        if is_local && let Some(text) = self.paths.host.text(&Path::new(chart).join("Chart.yaml")) {
            let fields: serde_yaml::Value =
                serde_yaml::from_str(text.trim_start_matches('\u{feff}')).unwrap_or_default();
            if let Some(name) = fields["name"].as_str() {
                return name.into();
            }
        }
        name_in_reference(chart).into()
    }
}

/// Returns the name in `REPO/NAME`, `oci://HOST/NAME:TAG` or `NAME-VERSION.tgz`.
fn name_in_reference(chart: &str) -> &str {
    let last = chart
        .trim_end_matches('/')
        .rsplit(['/', '\\'])
        .next()
        .unwrap_or_default();
    let name = last.split([':', '@', '?']).next().unwrap_or_default();
    let Some(stem) = name.strip_suffix(".tgz") else {
        return name;
    };
    let starts_version = |at: &usize| {
        let major = stem[at + 1..].trim_start_matches('v').split_once('.');
        major.is_some_and(|(major, _)| major.parse::<u64>().is_ok())
    };
    let version = stem
        .match_indices('-')
        .map(|(at, _)| at)
        .find(starts_version);
    &stem[..version.unwrap_or(stem.len())]
}

/// Whether Helm reads all of a key as one path.
fn is_path_of_value(key: &str) -> bool {
    !key.contains(['=', ',', '{', '}'])
        && !key.ends_with('\\')
        && key.split('.').all(|part| !part.is_empty())
        && key.matches('[').count() == key.matches(']').count()
}

/// Returns Helm's argument for one value. Text goes as JSON, in which a comma or a brace means nothing.
fn set_flag(key: &str, value: &Value) -> String {
    match &value.value {
        ValueKind::Null => format!("--set={key}=null"),
        ValueKind::Plain(text) if is_integer_or_boolean(text) => format!("--set={key}={text}"),
        _ => format!("--set-json={key}={}", to_json(value)),
    }
}

/// Gives a number or a boolean only where Helm's own `--set` would, so that `1.10` stays as it is.
fn to_json(value: &Value) -> serde_json::Value {
    match &value.value {
        ValueKind::Plain(text) if !is_integer_or_boolean(text) => text.as_str().into(),
        ValueKind::List(items) => items.iter().map(to_json).collect(),
        ValueKind::Map(fields) => {
            let set = fields.iter().filter(|(_, field)| !field.origin.is_blank());
            set.map(|(key, field)| (key.as_str(), to_json(field)))
                .collect()
        }
        other => other.to_json(),
    }
}

#[test]
fn a_release_is_named_after_its_chart() {
    for chart in [
        "jetstack/cert-manager",
        "oci://example.com:5000/charts/cert-manager:1.2.3",
        "oci://example.com/cert-manager@sha256:ab",
        "https://example.com/cert-manager-v1.2.3-rc.1.tgz?token=a",
        "/charts/cert-manager/",
    ] {
        assert_eq!(name_in_reference(chart), "cert-manager", "{chart}");
    }
    assert_eq!(name_in_reference("/a/k8s-2fa-1.0.0.tgz"), "k8s-2fa");
}
