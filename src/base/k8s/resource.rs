//! The names of what a Node offers to pods.

pub(crate) const CPU: &str = "cpu";
pub(crate) const MEMORY: &str = "memory";
pub(crate) const STORAGE: &str = "ephemeral-storage";
pub(crate) const PODS: &str = "pods";
pub(crate) const HUGE_PAGES: &str = "hugepages-";

/// The annotation with the names that we gave a real Node, to tell what a topology has dropped.
pub(crate) const GIVEN: &str = "kind-config/resources";

/// A kubelet measures these, and offers what is not reserved.
pub(crate) const MEASURED: [&str; 3] = [CPU, MEMORY, STORAGE];

/// A kubelet leaves these as it finds them on its Node.
pub(crate) fn is_extended(name: &str) -> bool {
    name.contains('/') && !name.contains("kubernetes.io/") && !name.starts_with("requests.")
}
