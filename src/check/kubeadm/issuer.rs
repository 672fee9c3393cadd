//! Warns of a service account issuer for which the API server serves no discovery.

use super::Subject;
use crate::base::diagnostic::{Code, Finding, Findings, quoted};
use crate::base::k8s::Component;

pub(super) fn check(subject: &Subject<'_>, findings: &mut Findings) {
    findings.extend(issuer_without_discovery(subject));
}

fn issuer_without_discovery(subject: &Subject<'_>) -> Option<Finding> {
    let value = subject
        .config
        .cluster
        .at(&Component::ApiServer.arg_path("service-account-issuer"))?;
    let issuer = value.as_str().filter(|issuer| !issuer.is_empty())?;
    if issuer.starts_with("https://") && !issuer.contains(['?', '#']) {
        return None;
    }
    let message = format!(
        "the API server serves no OIDC discovery for the issuer {}, so /.well-known/openid-configuration gives 404",
        quoted(issuer)
    );
    let help = "write an https URL with no query, such as `https://kubernetes.default.svc`, or allow this code if nothing outside verifies the tokens";
    Some(Finding::warning(Code::IssuerWithoutDiscovery, value.origin, message).help(help))
}
