//! Image references, by the rules that Docker, containerd and the kubelet share.

const DEFAULT_REGISTRY: &str = "docker.io";

/// Returns the name under which containerd looks for a pod's `image`.
pub(crate) fn normalize(reference: &str) -> String {
    let (name, digest) = match reference.split_once('@') {
        Some((name, digest)) => (name, Some(digest)),
        None => (reference, None),
    };
    let (name, tag) = match name.rsplit_once(':') {
        Some((name, tag)) if !tag.contains('/') => (name, tag),
        _ => (name, "latest"),
    };
    let (registry, path) = match name.split_once('/') {
        Some(("index.docker.io", path)) => (DEFAULT_REGISTRY, path),
        Some((first, path)) if is_registry(first) => (first, path),
        _ => (DEFAULT_REGISTRY, name),
    };
    let library = if registry == DEFAULT_REGISTRY && !path.contains('/') {
        "library/"
    } else {
        ""
    };
    match digest {
        Some(digest) => format!("{registry}/{library}{path}@{digest}"),
        None => format!("{registry}/{library}{path}:{tag}"),
    }
}

fn is_registry(first_part: &str) -> bool {
    first_part == "localhost"
        || first_part.contains(['.', ':'])
        || first_part.contains(char::is_uppercase)
}

/// Returns an image's ID with its algorithm, which podman leaves out.
pub(crate) fn full_id(id: &str) -> String {
    format!("sha256:{}", id.trim_start_matches("sha256:"))
}

/// Whether a reference is this ID or its start, and so no name.
pub(crate) fn is_id_of(reference: &str, id: &str) -> bool {
    full_id(id).starts_with(&full_id(reference))
}

#[test]
fn names_are_as_containerd_has_them() {
    for (reference, name) in [
        ("app", "docker.io/library/app:latest"),
        ("docker.io/app:dev", "docker.io/library/app:dev"),
        ("index.docker.io/app:dev", "docker.io/library/app:dev"),
        ("team/app:1", "docker.io/team/app:1"),
        ("localhost/app", "localhost/app:latest"),
        ("localhost:5001/app", "localhost:5001/app:latest"),
        ("app:1@sha256:ab", "docker.io/library/app@sha256:ab"),
    ] {
        assert_eq!(normalize(reference), name);
    }
}
