//! The names of what a Node offers to pods.

pub(crate) const CPU: &str = "cpu";
pub(crate) const MEMORY: &str = "memory";
pub(crate) const STORAGE: &str = "ephemeral-storage";
pub(crate) const PODS: &str = "pods";
pub(crate) const HUGE_PAGES: &str = "hugepages-";

/// The annotation that lists the resources we gave a real Node, to tell which a topology has
/// dropped.
pub(crate) const GIVEN: &str = "kind-config/resources";

/// The resources that a kubelet measures itself. It offers whatever is not reserved.
pub(crate) const MEASURED: [&str; 3] = [CPU, MEMORY, STORAGE];

/// Whether `name` is an extended resource, which a kubelet leaves unchanged on its Node.
pub(crate) fn is_extended(name: &str) -> bool {
    name.contains('/') && !name.contains("kubernetes.io/") && !name.starts_with("requests.")
}
