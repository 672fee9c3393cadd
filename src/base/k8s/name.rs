/// Whether `text` is a lower-case DNS subdomain, as Kubernetes wants of node names and key prefixes.
pub(crate) fn is_dns_subdomain(text: &str) -> bool {
    let is_label = |label: &str| {
        !label.is_empty()
            && !label.starts_with('-')
            && !label.ends_with('-')
            && label
                .bytes()
                .all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-')
    };
    text.len() <= 253 && text.split('.').all(is_label)
}

/// Whether `text` is a registry, a path or both, such as `localhost:5000/team`.
pub(crate) fn is_repository(text: &str) -> bool {
    let is_part = |part: &str| {
        let is_edge =
            |character: char| character.is_ascii_lowercase() || character.is_ascii_digit();
        part.starts_with(is_edge)
            && part.ends_with(is_edge)
            && part
                .chars()
                .all(|each| is_edge(each) || "-_.".contains(each))
    };
    let mut parts = text.split('/');
    let first = parts.next().unwrap_or_default();
    let host = match first.rsplit_once(':') {
        Some((host, port)) if port.parse::<u16>().is_ok() => host,
        _ => first,
    };
    (is_part(&host.to_lowercase()) || (host.starts_with('[') && host.ends_with(']')))
        && parts.all(is_part)
}

/// Whether `text` is `REPOSITORY[:TAG][@DIGEST]`, or an image's ID.
pub(crate) fn is_image(text: &str) -> bool {
    let is_hash = |hash: &str| {
        hash.len() == 64
            && hash
                .bytes()
                .all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
    };
    let (name, digest) = text
        .split_once('@')
        .map_or((text, None), |(name, digest)| (name, Some(digest)));
    let (repository, tag) = name
        .rsplit_once(':')
        .filter(|(_, tag)| !tag.contains('/'))
        .unwrap_or((name, "latest"));
    let is_tag = (1..=128).contains(&tag.len())
        && !tag.starts_with(['-', '.'])
        && tag
            .chars()
            .all(|each| each.is_ascii_alphanumeric() || "-_.".contains(each));
    let is_digest = |digest: &str| {
        digest
            .strip_prefix("sha256:")
            .map_or(digest.starts_with("sha512:"), is_hash)
    };
    is_repository(repository)
        && (repository.contains('/') || repository == repository.to_lowercase())
        && is_tag
        && digest.is_none_or(is_digest)
}
