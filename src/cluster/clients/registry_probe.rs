//! Asks a registry for its API from inside a node, as containerd would.

use super::engine::Engine;
use super::error::ClientResult;

/// Prints the status of the answer, or curl's error, and then curl's exit status. In an image with no bundle of
/// authorities, curl would not even connect, so it gets one that has signed no registry's certificate.
const PROBE: &str = r#"test -e /etc/ssl/certs/ca-certificates.crt || export CURL_CA_BUNDLE=/etc/kubernetes/pki/ca.crt
curl --disable --globoff --silent --show-error --connect-timeout 3 --max-time 5 --output /dev/null --write-out '%{http_code}' "$@" 2>&1
echo " $?""#;
const NO_CURL: &str = "127";
/// curl's exit statuses for a certificate that it does not trust, and for a `ca` that it cannot read.
const UNTRUSTED: [&str; 3] = ["51", "60", "77"];

#[derive(Debug, PartialEq)]
pub(crate) enum Reach {
    /// It has answered, or the node cannot ask.
    Answers,
    /// Each has the cause.
    Unreachable(String),
    Untrusted(String),
}

impl Engine<'_> {
    pub fn probe_registry(
        &self,
        node: &str,
        url: &str,
        ca: Option<&str>,
        skip_verify: bool,
    ) -> ClientResult<Reach> {
        let root = url.trim_end_matches('/');
        let api = if url.contains("/v2/") || root.ends_with("/v2") {
            format!("{root}/")
        } else {
            format!("{root}/v2/")
        };
        let mut arguments = vec!["--url", &api];
        if skip_verify {
            arguments.push("--insecure");
        } else if let Some(ca) = ca {
            arguments.extend(["--cacert", ca]);
        }
        Ok(read(&self.script(node, PROBE, &arguments).call()?))
    }
}

fn read(output: &str) -> Reach {
    let Some((said, exit)) = output.trim().rsplit_once(' ') else {
        return Reach::Answers;
    };
    let cause = said
        .lines()
        .find_map(|line| Some(line.split_once("curl: (")?.1.split_once(") ")?.1));
    let cause = cause.unwrap_or_default().trim_end_matches('.').to_owned();
    match exit {
        "0" if said.starts_with('5') => {
            Reach::Unreachable(format!("it answers with the status {said}"))
        }
        "0" | NO_CURL => Reach::Answers,
        _ if UNTRUSTED.contains(&exit) => Reach::Untrusted(cause),
        _ => Reach::Unreachable(cause),
    }
}

#[test]
fn a_registry_that_asks_for_a_login_has_answered() {
    assert_eq!(read("401 0\n"), Reach::Answers);
    assert_eq!(
        read("502 0\n"),
        Reach::Unreachable("it answers with the status 502".into())
    );
    assert_eq!(
        read("curl: (6) Could not resolve host: a\n000 6\n"),
        Reach::Unreachable("Could not resolve host: a".into())
    );
    assert_eq!(
        read("curl: (60) SSL certificate problem\nMore details here\n000 60\n"),
        Reach::Untrusted("SSL certificate problem".into())
    );
}
