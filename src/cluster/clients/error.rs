//! The one place that reads a program's error message to learn what kind of failure it was.
//!
//! Messages quote the user's own names, so each rule is either the start of a line or a phrase with a space in it,
//! which no name of an image, a network or a container can hold.

use crate::base::error::Error;
use crate::cluster::system::Program;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ErrorKind {
    /// The object, container, image or network does not exist.
    NotFound,
    /// The API server has no such kind of object.
    UnknownType,
    /// It exists already, or has changed since it was read.
    Conflict,
    /// The container is stopped or paused.
    NotRunning,
    /// The container engine does not answer.
    EngineDown,
    /// The API server, or the server of a manifest's URL, does not answer.
    Unreachable,
    /// The API server answers, and something that it needs, such as a webhook, does not.
    Unavailable,
    /// A port of the host is taken. The message may not say which.
    PortInUse(Option<u16>),
    /// The same request would be refused again.
    Rejected,
    /// The program failed with a message that no rule knows.
    Other,
    /// The program could not be started, or was interrupted.
    NotRun,
}

/// A failed call to a program.
#[derive(Debug)]
pub(crate) struct ClientError {
    pub kind: ErrorKind,
    pub error: Error,
}

pub(crate) type ClientResult<T = ()> = Result<T, ClientError>;

impl ClientError {
    /// Returns what the program printed, less its warnings.
    pub fn message(&self) -> String {
        match &self.error {
            Error::Program { output, .. } => error_lines(output).collect::<Vec<_>>().join("\n"),
            _ => String::new(),
        }
    }
}

impl From<Error> for ClientError {
    fn from(error: Error) -> Self {
        let kind = match &error {
            Error::Program { output, .. } => classify(output),
            _ => ErrorKind::NotRun,
        };
        Self { kind, error }
    }
}

impl From<ClientError> for Error {
    fn from(failure: ClientError) -> Self {
        failure.error
    }
}

impl Program<'_> {
    /// Runs the program, and returns its standard output or a typed failure.
    pub fn call(self) -> ClientResult<String> {
        Ok(self.run()?)
    }

    /// Runs the program for its effect.
    pub fn execute(self) -> ClientResult {
        self.call().map(drop)
    }
}

/// How lines of Helm, kubectl, `ctr` and `sysctl` start, after any "error: ".
const STARTS: [(&str, ErrorKind); 25] = [
    ("release: not found", ErrorKind::NotFound),
    ("kubernetes cluster unreachable", ErrorKind::Unreachable),
    ("the connection to the server ", ErrorKind::Unreachable),
    ("unable to connect to the server", ErrorKind::Unreachable),
    ("unable to read url ", ErrorKind::Unreachable),
    (
        "the server doesn't have a resource type",
        ErrorKind::UnknownType,
    ),
    ("resource mapping not found", ErrorKind::UnknownType),
    ("ensure crds are installed", ErrorKind::UnknownType),
    ("error parsing ", ErrorKind::Rejected),
    ("unable to decode ", ErrorKind::Rejected),
    ("accumulating resources", ErrorKind::Rejected),
    ("invalid kustomization", ErrorKind::Rejected),
    ("arguments in resource/name form", ErrorKind::Rejected),
    ("name cannot be provided when", ErrorKind::Rejected),
    ("selectors and the all flag", ErrorKind::Rejected),
    ("unexpected path string", ErrorKind::Rejected),
    ("unrecognized condition", ErrorKind::Rejected),
    ("unrecognized character", ErrorKind::Rejected),
    ("unclosed action", ErrorKind::Rejected),
    ("unterminated ", ErrorKind::Rejected),
    ("jsonpath ", ErrorKind::Rejected),
    (
        "given jsonpath expression matches more",
        ErrorKind::Rejected,
    ),
    ("sysctl: ", ErrorKind::Rejected),
    ("ctr: archive/tar", ErrorKind::Rejected),
    ("ctr: unrecognized image format", ErrorKind::Rejected),
];

/// Phrases of Docker, podman, nerdctl, kind and kubeadm, in the order in which they are tried.
const PHRASES: [(&str, ErrorKind); 51] = [
    ("cannot connect to the docker daemon", ErrorKind::EngineDown),
    ("failed to connect to the docker api", ErrorKind::EngineDown),
    (
        "while trying to connect to the docker",
        ErrorKind::EngineDown,
    ),
    ("error during connect", ErrorKind::EngineDown),
    ("cannot connect to podman", ErrorKind::EngineDown),
    ("cannot access containerd socket", ErrorKind::EngineDown),
    ("port is already allocated", ErrorKind::PortInUse(None)),
    ("address already in use", ErrorKind::PortInUse(None)),
    ("ports are not available", ErrorKind::PortInUse(None)),
    ("no such container", ErrorKind::NotFound),
    ("no such image", ErrorKind::NotFound),
    ("no such network", ErrorKind::NotFound),
    ("no such object", ErrorKind::NotFound),
    ("could not find the file ", ErrorKind::NotFound),
    ("could not be found on container", ErrorKind::NotFound),
    ("image not known", ErrorKind::NotFound),
    ("network not found", ErrorKind::NotFound),
    ("no network found", ErrorKind::NotFound),
    (" is not running", ErrorKind::NotRunning),
    (" is paused, unpause", ErrorKind::NotRunning),
    ("exec sessions on running containers", ErrorKind::NotRunning),
    ("already exist for a cluster", ErrorKind::Conflict),
    ("is already in use by", ErrorKind::Conflict),
    ("already exists in network", ErrorKind::Conflict),
    ("is already connected to network", ErrorKind::Conflict),
    (
        "could not find the requested resource",
        ErrorKind::UnknownType,
    ),
    ("no matches for kind ", ErrorKind::UnknownType),
    ("failed calling webhook", ErrorKind::Unavailable),
    (" is invalid", ErrorKind::Rejected),
    (": invalid ", ErrorKind::Rejected),
    ("invalid value", ErrorKind::Rejected),
    ("invalid argument", ErrorKind::Rejected),
    ("invalid configuration", ErrorKind::Rejected),
    ("unknown flag", ErrorKind::Rejected),
    ("unknown shorthand", ErrorKind::Rejected),
    ("unknown field", ErrorKind::Rejected),
    ("unknown command", ErrorKind::Rejected),
    ("cannot unmarshal", ErrorKind::Rejected),
    ("unsupported value", ErrorKind::Rejected),
    ("unsupported bridge network option", ErrorKind::Rejected),
    ("unsupported network option", ErrorKind::Rejected),
    ("required value", ErrorKind::Rejected),
    ("not a valid", ErrorKind::Rejected),
    ("failed to patch", ErrorKind::Rejected),
    ("manifest unknown", ErrorKind::Rejected),
    ("access denied", ErrorKind::Rejected),
    // kubectl puts these behind whatever it was doing, such as "error validating".
    ("failed to download openapi", ErrorKind::Unreachable),
    ("request canceled", ErrorKind::Unreachable),
    ("context deadline exceeded", ErrorKind::Unreachable),
    ("tls handshake timeout", ErrorKind::Unreachable),
    ("connect: connection refused", ErrorKind::Unreachable),
];

/// Leaves out the warnings, which may be about any other object and may quote anything.
fn error_lines(output: &str) -> impl Iterator<Item = &str> {
    output
        .lines()
        .map(str::trim)
        .filter(|line| !line.to_lowercase().starts_with("warning: "))
}

/// Returns the kind of the first line that a rule knows.
pub(crate) fn classify(output: &str) -> ErrorKind {
    let mut kinds = error_lines(output).map(classify_line);
    kinds
        .find(|kind| *kind != ErrorKind::Other)
        .unwrap_or(ErrorKind::Other)
}

fn classify_line(line: &str) -> ErrorKind {
    let line = line.to_lowercase();
    if let Some(status) = line.strip_prefix("error from server") {
        return classify_status(status);
    }
    let message = line.strip_prefix("error: ").unwrap_or(&line);
    if let Some((_, kind)) = STARTS.iter().find(|(start, _)| message.starts_with(start)) {
        return *kind;
    }
    if message.contains("daemon: ")
        && message.contains(": network ")
        && message.ends_with(" not found")
    {
        return ErrorKind::NotFound;
    }
    match PHRASES.iter().find(|(phrase, _)| line.contains(phrase)) {
        Some((_, ErrorKind::PortInUse(_))) => ErrorKind::PortInUse(host_port(&line)),
        Some((_, kind)) => *kind,
        None => ErrorKind::Other,
    }
}

/// Classifies the API server's answer, whose reason kubectl prints in brackets.
fn classify_status(status: &str) -> ErrorKind {
    let reason = status
        .strip_prefix(" (")
        .and_then(|rest| rest.split(')').next());
    match reason.unwrap_or_default() {
        "notfound" => ErrorKind::NotFound,
        "alreadyexists" | "conflict" => ErrorKind::Conflict,
        "invalid" | "badrequest" => ErrorKind::Rejected,
        "serviceunavailable" | "timeout" | "servertimeout" | "toomanyrequests" => {
            ErrorKind::Unavailable
        }
        // A new namespace gets its ServiceAccount a moment later.
        "forbidden" if status.contains("error looking up service account") => ErrorKind::NotFound,
        "forbidden" if status.ends_with("because it is being terminated") => ErrorKind::Unavailable,
        _ if status.contains("failed calling webhook") || status.contains(" etcdserver: ") => {
            ErrorKind::Unavailable
        }
        _ => ErrorKind::Other,
    }
}

/// Finds the first port that follows an address, since an engine names the host's before the container's.
fn host_port(line: &str) -> Option<u16> {
    for word in line.split_whitespace() {
        if !word.contains(['.', ']']) && !word.starts_with(':') {
            continue;
        }
        let after_ipv6 = word.rsplit(']').next().unwrap_or(word);
        for part in after_ipv6.split(':').skip(1) {
            if let Some(Ok(port)) = part.split('/').next().map(str::parse) {
                return Some(port);
            }
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::ErrorKind::*;
    use super::{ClientError, Error, classify};

    #[test]
    fn a_warning_is_not_taken_for_the_cause() {
        let cause = "The ConfigMap \"a\" is invalid: data: Forbidden: field is immutable";
        let failure = ClientError::from(Error::Program {
            command: "kubectl apply".into(),
            output: format!(
                "Warning: Detected changes to resource b which is currently being deleted.\n{cause}"
            ),
            help: "",
            was_shown: false,
        });
        assert_eq!(failure.message(), cause);
    }

    #[test]
    fn an_engines_messages_are_classified_whatever_names_they_quote() {
        let cases = [
            (
                "Error response from daemon: network interconnect not found",
                NotFound,
            ),
            (
                "Error response from daemon: No such image: kafka-connect:dev",
                NotFound,
            ),
            (
                "Error response from daemon: failed to set up container networking: network bf7d036f not found",
                NotFound,
            ),
            ("Error: No such network: invalid", NotFound),
            ("Error: app:dev: image not known", NotFound),
            ("Error: unsupported bridge network option metric", Rejected),
            (
                "Cannot connect to the Docker daemon at unix:///x.sock. Is the docker daemon running?",
                EngineDown,
            ),
            (
                "failed to connect to the docker API at unix:///x.sock: no such file or directory",
                EngineDown,
            ),
            (
                "Error response from daemon: container 2da1 is not running",
                NotRunning,
            ),
            (
                "Error response from daemon: endpoint with name w already exists in network kind",
                Conflict,
            ),
            (
                "Bind for 0.0.0.0:8080 failed: port is already allocated",
                PortInUse(Some(8080)),
            ),
            (
                "listen tcp6 [::1]:53: bind: address already in use",
                PortInUse(Some(53)),
            ),
            (
                "failed to bind host port for 0.0.0.0:81:172.18.0.2:80/tcp: address already in use",
                PortInUse(Some(81)),
            ),
            (
                "failed to bind host port 0.0.0.0:80/tcp: address already in use",
                PortInUse(Some(80)),
            ),
            (
                "Error response from daemon: invalid pool request: Pool overlaps with other one",
                Rejected,
            ),
            (
                "sysctl: setting key \"net.ipv4.ip_default_ttl\": Invalid argument",
                Rejected,
            ),
        ];
        for (output, kind) in cases {
            assert_eq!(classify(output), kind, "{output}");
        }
    }

    #[test]
    fn the_messages_of_kubectl_and_kind_are_classified_whatever_names_they_quote() {
        let cases = [
            (
                "Error from server (NotFound): namespaces \"ns\" not found",
                NotFound,
            ),
            (
                "Error from server (Invalid): a: Invalid value: \"(NotFound) failed calling webhook\"",
                Rejected,
            ),
            (
                "Error from server (InternalError): Internal error occurred: failed calling webhook \"a\"",
                Unavailable,
            ),
            (
                "The connection to the server 127.0.0.1:9 was refused - did you specify the right host?",
                Unreachable,
            ),
            (
                "error: error validating \"a.yaml\": error validating data: Get \"https://127.0.0.1:9/openapi/v2?timeout=10s\": net/http: request canceled (Client.Timeout exceeded while awaiting headers)",
                Unreachable,
            ),
            (
                "error: error validating \"a.yaml\": error validating data: failed to download openapi: Get \"https://127.0.0.1:9/openapi/v2?timeout=10s\": EOF",
                Unreachable,
            ),
            (
                "The ConfigMap \"a\" is invalid: metadata.labels: Invalid value: \"request canceled\"",
                Rejected,
            ),
            (
                "The ConfigMap \"a\" is invalid: metadata.labels: Invalid value: \"was refused\"",
                Rejected,
            ),
            (
                "error: the server doesn't have a resource type \"foos\"",
                UnknownType,
            ),
            (
                "error: jsonpath leads to a nested object or list which is not supported",
                Rejected,
            ),
            ("error: condition not met for nodes/invalid", Other),
            (
                "ERROR: command \"docker exec invalid-control-plane kubeadm init\" failed",
                Other,
            ),
        ];
        for (output, kind) in cases {
            assert_eq!(classify(output), kind, "{output}");
        }
    }
}
