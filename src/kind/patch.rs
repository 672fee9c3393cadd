//! kubeadm config patches, as values that remember where they came from.

use std::rc::Rc;

use crate::base::common::JsonPatch;
use crate::base::diagnostic::{Code, Finding, Findings, Origin, Traced};
use crate::base::k8s::{Document, KubeadmApi};
use crate::base::yaml::{Reader, Value};

/// One item of `kubeadmConfigPatches` or `kubeadmConfigPatchesJSON6902`.
#[derive(Clone, Debug)]
pub(crate) struct Patch {
    pub written: Written,
    /// One for each document in the text.
    pub edits: Vec<Edit>,
}

/// How a patch appears in the kind config.
#[derive(Clone, Debug)]
pub(crate) enum Written {
    /// A patch that was generated from a topology's fields, and has no text yet.
    Generated,
    /// A patch that `fastStart` generated, which any setting of the user's overrides.
    Tuning,
    Merge(String),
    Json(JsonPatch),
}

/// One document of a patch: what it matches, and what it changes.
#[derive(Clone, Debug)]
pub(crate) struct Edit {
    /// The `kind` as written; the origin covers the key too.
    pub kind: Traced<String>,
    pub api_version: Option<Traced<String>>,
    pub action: Action,
    /// The origin of the whole patch that holds this edit.
    pub text: Origin,
    /// Whether the edit was generated from a topology's fields.
    pub generated: bool,
}

#[derive(Clone, Debug)]
pub(crate) enum Action {
    /// A merge patch, without its `kind`, `apiVersion` and `metadata`.
    Merge(Value),
    /// A merge patch whose lists and comma-separated arguments add to those there. kind has no such
    /// thing: it is what the author of an overwriting patch meant.
    Add(Value),
    Operations(Vec<Value>),
}

impl Patch {
    pub fn generated(document: Document, body: Value) -> Rc<Self> {
        let kind = Traced::new(document.kind().into(), body.origin);
        let edit = Edit {
            text: kind.origin,
            kind,
            api_version: None,
            action: Action::Merge(body),
            generated: true,
        };
        Rc::new(Self {
            written: Written::Generated,
            edits: vec![edit],
        })
    }

    /// Creates a patch of `fastStart`. It has no origin, since no user wrote it.
    pub fn tuning(api: Option<KubeadmApi>, body: Value) -> Rc<Self> {
        let by_default = |text: &str| Traced::new(text.into(), Origin::DEFAULT);
        let edit = Edit {
            kind: by_default(Document::Cluster.kind()),
            api_version: api.map(|api| by_default(api.api_version())),
            action: Action::Merge(body),
            text: Origin::DEFAULT,
            generated: true,
        };
        Rc::new(Self {
            written: Written::Tuning,
            edits: vec![edit],
        })
    }

    /// Reads the two lists of one scope, in the order in which kind applies them.
    pub fn read_all(
        merge: &[Traced<String>],
        json: &[Traced<JsonPatch>],
        reader: &mut Reader<'_>,
        findings: &mut Findings,
    ) -> Vec<Rc<Self>> {
        let mut patches = Vec::new();
        for text in merge {
            let documents = reader.embedded(text, findings);
            let edits = documents
                .into_iter()
                .filter_map(|document| merge_edit(document, text.origin, findings))
                .collect();
            patches.push(Rc::new(Self {
                written: Written::Merge(text.value.clone()),
                edits,
            }));
        }
        for patch in json {
            let edits = vec![json_edit(patch, reader, findings)];
            patches.push(Rc::new(Self {
                written: Written::Json(patch.value.clone()),
                edits,
            }));
        }
        patches
    }
}

impl Edit {
    pub fn target(&self) -> Option<Document> {
        Document::from_kind(&self.kind)
    }

    /// Returns the kubeadm API version that the edit is limited to, if any.
    pub fn pinned(&self) -> Option<KubeadmApi> {
        KubeadmApi::from_api_version(self.api_version.as_ref()?)
    }

    /// Returns the API version to match the edit against. That is the one kind writes, or with
    /// `any_current_api` the edit's own, if that is v1beta3 or later.
    pub fn tried_on(&self, written: KubeadmApi, any_current_api: bool) -> KubeadmApi {
        match self.pinned() {
            Some(api) if any_current_api && api >= KubeadmApi::V1beta3 => api,
            _ => written,
        }
    }

    pub fn matches(&self, document: Document, api: KubeadmApi) -> bool {
        *self.kind == document.kind()
            && self
                .api_version
                .as_ref()
                .is_none_or(|version| **version == document.api_version(api))
    }

    /// Whether the edit only sets the node's name, taints, kubelet arguments or patches folder, and
    /// removes nothing. That is true of nearly all Init and Join patches.
    pub fn only_describes_the_node(&self) -> bool {
        let Action::Merge(body) = &self.action else {
            return false;
        };
        let is_description = |(key, value): (&Traced<String>, &Value)| match key.as_str() {
            "kubeletExtraArgs" => value
                .as_map()
                .is_some_and(|arguments| arguments.values().all(|value| !value.is_null())),
            other => other == "name" || other == "taints",
        };
        body.entries().all(|(key, value)| match key.as_str() {
            "nodeRegistration" => value.as_map().is_some() && value.entries().all(is_description),
            other => other == "patches",
        })
    }

    pub fn is_json(&self) -> bool {
        matches!(self.action, Action::Operations(_))
    }
}

fn merge_edit(mut body: Value, text: Origin, findings: &mut Findings) -> Option<Edit> {
    if body.as_map().is_none() {
        let message = format!("a patch must be a map, not {}", body.describe());
        let help = "start it with a line such as `kind: ClusterConfiguration`; a list of operations goes in `kubeadmConfigPatchesJSON6902`";
        findings.push(Finding::error(Code::InvalidPatch, body.origin, message).help(help));
        return None;
    }
    let kind = take_header(&mut body, "kind").unwrap_or(Traced::new(String::new(), body.origin));
    let api_version = take_header(&mut body, "apiVersion").filter(|version| !version.is_empty());
    body.take(&["metadata"]);
    Some(Edit {
        kind,
        api_version,
        action: Action::Merge(body),
        text,
        generated: false,
    })
}

/// Removes `kind` or `apiVersion` from a patch and returns it. kind ignores the case of these keys.
fn take_header(body: &mut Value, name: &str) -> Option<Traced<String>> {
    let map = body.as_map_mut()?;
    let index = map.keys().position(|key| key.eq_ignore_ascii_case(name))?;
    let (key, value) = map.shift_remove_index(index)?;
    Some(Traced::new(
        value.as_str()?.into(),
        key.origin.to(value.origin),
    ))
}

fn json_edit(patch: &Traced<JsonPatch>, reader: &mut Reader<'_>, findings: &mut Findings) -> Edit {
    let document = patch
        .patch
        .as_ref()
        .and_then(|text| reader.embedded(text, findings).into_iter().next())
        .unwrap_or_default();
    if !document.is_null() && document.as_list().is_none() {
        let message = format!(
            "a JSON 6902 patch must be a list of operations, not {}",
            document.describe()
        );
        findings.push(
            Finding::error(Code::InvalidPatch, document.origin, message)
                .help("start each operation with `- op:`"),
        );
    }
    Edit {
        kind: patch
            .kind
            .clone()
            .unwrap_or(Traced::new(String::new(), patch.origin)),
        api_version: json_api_version(patch),
        action: Action::Operations(document.items().to_vec()),
        text: patch.origin,
        generated: false,
    }
}

/// Returns the `apiVersion` that a JSON 6902 patch is limited to, if it names a group or a version.
fn json_api_version(patch: &JsonPatch) -> Option<Traced<String>> {
    if patch.group.is_none() && patch.version.is_none() {
        return None;
    }
    let group = patch.group.clone().unwrap_or_default();
    let version = patch.version.clone().unwrap_or_default();
    let origin = version.origin.or(group.origin);
    // With no group, kind takes `version` as the whole `apiVersion`.
    if group.is_empty() && version.contains('/') {
        return Some(Traced::new(version.value, origin));
    }
    Some(Traced::new(format!("{}/{}", *group, *version), origin))
}
