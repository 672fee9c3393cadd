//! Reads a `wait` step, and refuses one that `kubectl wait` could never satisfy.

use super::{WaitSpec, jsonpath};
use crate::base::diagnostic::{Code, Finding, Origin, Traced, quoted};
use crate::base::k8s::LabelSelector;
use crate::base::yaml::ShortOrLong;
use crate::topology::provisioning::WaitFields;
use crate::topology::scalars::ResourceName;

pub(super) fn read(
    step: &Traced<ShortOrLong<ResourceName, WaitFields>>,
) -> Result<WaitSpec, Box<Finding>> {
    let fields = match &step.value {
        ShortOrLong::Short(resource) => {
            check_resource(&resource.0, step.origin)?;
            return Ok(WaitSpec {
                resource: resource.0.clone(),
                ..WaitSpec::default()
            });
        }
        ShortOrLong::Long(fields) => fields,
    };
    let resource = &fields.resource.0;
    check_resource(resource, fields.resource.origin)?;
    if let Some(selector) = &fields.selector {
        check_selector(selector, resource)?;
    }
    Ok(WaitSpec {
        resource: resource.clone(),
        selector: fields.selector.as_ref().map(|text| text.value.clone()),
        namespace: fields.namespace.clone(),
        condition: fields.condition.as_ref().map(read_condition).transpose()?,
        timeout: fields.timeout.as_ref().map(|timeout| timeout.0),
    })
}

fn invalid(origin: Origin, message: String, help: &str) -> Box<Finding> {
    Finding::error(Code::InvalidValue, origin, message)
        .help(help)
        .into()
}

fn check_resource(resource: &str, origin: Origin) -> Result<(), Box<Finding>> {
    let (problem, help) = match resource.split_once('/') {
        Some((_, "")) => (
            "it has no name after the `/`",
            "write it like `deployment/web`, or `deployments` for all of them",
        ),
        Some((_, name)) if name.contains('/') => (
            "it has more than one `/`",
            "write it like `deployment/web` or `deployment.apps/web`; a namespace goes in `namespace`",
        ),
        _ => return Ok(()),
    };
    let message = format!("{} is not a valid resource: {problem}", quoted(resource));
    Err(invalid(origin, message, help))
}

fn check_selector(text: &Traced<String>, resource: &str) -> Result<(), Box<Finding>> {
    // kubectl ignores an empty selector.
    if text.trim().is_empty() {
        return Ok(());
    }
    if let Some((kind, _)) = resource.split_once('/') {
        let message = "`resource` names one object, so this step cannot have a selector too".into();
        let help = format!("remove `selector`, or write `resource: {kind}`");
        return Err(invalid(text.origin, message, &help));
    }
    LabelSelector::parse(text).map(drop).map_err(|problem| {
        let message = format!("{} is not a valid label selector: {problem}", quoted(text));
        invalid(
            text.origin,
            message,
            "write it like `app=web,tier!=db` or `app in (web, api)`",
        )
    })
}

/// Checks the `for` of a step, and returns it with `create` and `delete` in lower case.
fn read_condition(text: &Traced<String>) -> Result<String, Box<Finding>> {
    let lower_case = text.to_lowercase();
    if ["create", "delete"].contains(&lower_case.as_str()) {
        return Ok(lower_case);
    }
    let (problem, help) = match text.split_once('=') {
        Some(("condition", rest)) if rest.is_empty() || rest.starts_with('=') => (
            format!("{} names no condition", quoted(text)),
            "write it like `condition=Ready` or `condition=Ready=False`",
        ),
        Some(("condition", _)) => return Ok(text.value.clone()),
        Some(("jsonpath", rest)) => match jsonpath::check_condition(rest) {
            Ok(()) => return Ok(text.value.clone()),
            Err(problem) => (
                format!("`kubectl wait` cannot read {}: {problem}", quoted(text)),
                "write it like `jsonpath={.status.phase}=Running`, without the quotes that a shell needs around the braces",
            ),
        },
        _ => (
            format!("`kubectl wait` does not know {}", quoted(text)),
            "write `condition=Ready`, `jsonpath={.status.phase}=Running`, `create` or `delete`",
        ),
    };
    Err(invalid(text.origin, problem, help))
}
