//! The part of a topology that a value is in, as far as that changes how its variables expand.

use crate::base::yaml::ValueKind;

/// The top-level fields that are lists of steps.
pub(super) const STEP_LISTS: [&str; 4] = ["setup", "sharedSetup", "onFailure", "teardown"];

const RAW_PATCH_FIELDS: [&str; 4] = [
    "kubeadmConfigPatches",
    "kubeadmConfigPatchesJSON6902",
    "containerdConfigPatches",
    "containerdConfigPatchesJSON6902",
];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Section<'k> {
    TopLevel,
    RawPatch,
    CoreDns,
    /// Under `coreDNS.extra`.
    Corefile,
    Steps,
    /// Under this key of a step.
    Step(&'k str),
    /// Under the `set` of a `helm` step.
    HelmSet,
    Elsewhere,
}

impl<'k> Section<'k> {
    pub fn under(self, key: &'k str) -> Self {
        match self {
            Self::TopLevel if STEP_LISTS.contains(&key) => Self::Steps,
            Self::TopLevel if key == "coreDNS" => Self::CoreDns,
            Self::CoreDns if key == "extra" => Self::Corefile,
            Self::Steps => Self::Step(key),
            Self::Step("helm") if key == "set" => Self::HelmSet,
            Self::TopLevel | Self::Elsewhere if RAW_PATCH_FIELDS.contains(&key) => Self::RawPatch,
            Self::TopLevel | Self::CoreDns => Self::Elsewhere,
            other => other,
        }
    }

    /// Whether a value here is text that another program parses.
    pub fn is_parsed_later(self) -> bool {
        matches!(self, Self::RawPatch | Self::Corefile)
    }

    /// Says what in a variable's value would change the structure of the text around it, and what to do.
    pub fn objection_to(self, value: &str) -> Option<(&'static str, &'static str)> {
        let has_line_break = value.contains(['\n', '\r', '\u{85}', '\u{2028}', '\u{2029}']);
        match self {
            Self::RawPatch if has_line_break => Some((
                "a line break, which would change the structure of this raw patch",
                "use the variable in a field, such as `apiServer.args`, where any text is safe",
            )),
            Self::Corefile if has_line_break || value.contains(['{', '}', '#', '"']) => Some((
                "a line break, a brace, a quote or a `#`, which would change the structure of the Corefile",
                "correct the value, or make the variable the whole of `extra`",
            )),
            _ => None,
        }
    }

    /// Returns the field of a step that this is in.
    pub fn step_field(self) -> Option<&'k str> {
        match self {
            Self::Step(field) => Some(field),
            Self::HelmSet => Some("helm.set"),
            _ => None,
        }
    }

    /// Returns the value of a scalar that has expanded to `text`. `None` means that it is left out.
    pub fn scalar(self, text: String, was_quoted: bool) -> Option<ValueKind> {
        // These two have no field types to go by, so the quotes decide.
        let is_untyped = matches!(self, Self::Step("manifest") | Self::HelmSet);
        if self == Self::Step("when") || (is_untyped && was_quoted) {
            return Some(ValueKind::Text(text));
        }
        if text.is_empty() {
            None
        } else if was_quoted || (is_untyped && !is_integer_or_boolean(&text)) {
            Some(ValueKind::Text(text))
        } else {
            Some(ValueKind::Plain(text))
        }
    }
}

/// Whether a text is a whole number or a boolean that JSON would write in the same way, unlike `010` and `on`.
pub(super) fn is_integer_or_boolean(text: &str) -> bool {
    let is_integer = text
        .parse()
        .is_ok_and(|number: i64| number.to_string() == text);
    is_integer || text == "true" || text == "false"
}
