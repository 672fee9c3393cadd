//! What pods leave in a node after their objects have gone: processes, host ports and the data of volumes.

use super::engine::Engine;
use super::error::ClientResult;

/// Kills the processes of the pods whose UIDs it is given, and then lists what the node still has.
///
/// A cgroup's name has its pod's UID. Only a UID that this node's kubelet knows counts, since the whole node may
/// run in a pod of another cluster. A folder of volumes that is mounted from the host is the user's, and is left out.
const KILL_AND_LIST: &str = r#"pods=/var/lib/kubelet/pods volumes=/var/local-path-provisioner
for uid; do
  test -d "$pods/$uid" || continue
  kill -KILL $(grep -ls "pod$(echo "$uid" | sed 's/-/[-_]/g')" /proc/[0-9]*/cgroup | cut -d/ -f3) 2>/dev/null
done
if test $# -gt 0; then sleep 0.05; fi
{ cat /proc/[0-9]*/cgroup; grep -hi '"hostport"' /var/lib/cni/results/*; } 2>/dev/null | tr _ - |
  grep -oE '[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}' | sort -u | while read -r uid; do
  if test -d "$pods/$uid"; then echo "pod $uid"; fi
done
if test -d $volumes && ! test -L $volumes && ! grep -q " $volumes[ /]" /proc/self/mountinfo; then
  ls -A $volumes | sed 's/^/volume /'
fi"#;
const REMOVE_VOLUMES: &str =
    r#"cd /var/local-path-provisioner && rm -rf --one-file-system -- "$@""#;

#[derive(Debug, Default)]
pub(crate) struct NodeContents {
    /// The UIDs of the pods that have a process or a host port. Static pods are not among them.
    pub pods: Vec<String>,
    /// The names in the folder of kind's default storage class.
    pub volumes: Vec<String>,
}

impl Engine<'_> {
    /// Kills the containers of these pods, with no grace period, and returns what the node has then.
    pub fn kill_pods(&self, node: &str, uids: &[&str]) -> ClientResult<NodeContents> {
        let mut contents = NodeContents::default();
        for line in self.script(node, KILL_AND_LIST, uids).call()?.lines() {
            match line.split_once(' ') {
                Some(("pod", uid)) => contents.pods.push(uid.into()),
                Some(("volume", name)) => contents.volumes.push(name.into()),
                _ => {}
            }
        }
        Ok(contents)
    }

    pub fn node_contents(&self, node: &str) -> ClientResult<NodeContents> {
        self.kill_pods(node, &[])
    }

    pub fn remove_volumes(&self, node: &str, names: &[&str]) -> ClientResult {
        self.script(node, REMOVE_VOLUMES, names).execute()
    }
}
