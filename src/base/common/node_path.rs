use std::fmt;

/// A path in a node or a pod. Those are Linux, whatever the host is, so the host's `Path` will not do.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct NodePath(String);

impl NodePath {
    /// Makes an absolute path without `.`, `..` or repeated slashes.
    pub fn new(text: &str) -> Self {
        let mut names = Vec::new();
        for name in text.split('/') {
            match name {
                "" | "." => {}
                ".." => drop(names.pop()),
                _ => names.push(name),
            }
        }
        Self(format!("/{}", names.join("/")))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Returns the path relative to `folder`, if it is inside. That is empty for the folder itself.
    pub fn inside(&self, folder: &str) -> Option<&str> {
        let rest = self
            .0
            .strip_prefix(Self::new(folder).0.trim_end_matches('/'))?;
        if rest.is_empty() {
            Some(rest)
        } else {
            rest.strip_prefix('/')
        }
    }

    pub fn is_in(&self, folder: &str) -> bool {
        self.inside(folder).is_some()
    }
}

impl fmt::Display for NodePath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[test]
fn only_a_slash_parts_names() {
    let path = NodePath::new(r"//etc/./a/../b\c/d/");
    assert_eq!(path.inside("/etc/"), Some(r"b\c/d"));
    assert_eq!([path.inside("/etc/b"), path.inside("/et")], [None, None]);
    assert_eq!(
        [path.inside("/"), path.inside(path.as_str())],
        [Some(r"etc/b\c/d"), Some("")]
    );
}
