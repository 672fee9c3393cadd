# Runs in a node, and prints a line for each program that has failed and is not running now:
# its name, `exits` or `blocked`, how often, and its last error, with tabs between.

# Less the lines that only inform, and with an error that goes on in the next line joined to it.
errors() {
    sed '/err=<$/{N;s/\n[[:space:]]*/ /}' |
        grep -aE '^([EF][0-9]{4} |[Ee]rror|panic: |fatal error|invalid |unknown |flag provided|containerd: |exec )|"level":"(fatal|panic|error)"|level=fatal| [CE] \| |"err":|^\{.*"error":.*"failed to verify'
}
journal() { journalctl --quiet --no-pager --output cat --unit "$@"; }
report() { printf '%s\t%s\t%s\t%s\n' "$@"; }
exits() { grep -ac 'Main process exited, code=exited'; }

log=$(journal containerd)
plugin=$(echo "$log" | grep -a 'failed to load plugin' | grep -aE 'cri|runtime' | tail -n 1)
if [ "$(systemctl is-active containerd)" != active ]; then
    report containerd exits "$(echo "$log" | exits)" "$(echo "$log" | errors | tail -n 1)"
    exit 0
fi

# Until kubeadm has written its config, the kubelet is meant to fail.
[ -e /var/lib/kubelet/config.yaml ] || exit 0
log=$(journal kubelet --since "@$(($(stat -c %Y /var/lib/kubelet/config.yaml) + 1))")
count=$(echo "$log" | exits)
age=$(ps -o etimes= -C kubelet | head -n 1)
if [ "$count" -gt 0 ] && [ "${age:-0}" -lt 5 ]; then
    error=$(echo "$log" | tac | sed -n '/Main process exited, code=exited/,$p' | tac | errors | tail -n 1)
    case $error in
    *[Uu]nimplemented* | *'unknown service'*) [ -z "$plugin" ] || report containerd exits "$count" "$plugin" ;;
    esac
    report kubelet exits "$count" "$error"
fi

for name in etcd kube-apiserver kube-controller-manager kube-scheduler; do
    [ -e "/etc/kubernetes/manifests/$name.yaml" ] || continue
    # The kubelet numbers a container's logs by its restarts.
    file=$(ls -t /var/log/pods/kube-system_"$name"-*/"$name"/*.log 2>/dev/null | head -n 1)
    if [ -s "$file" ]; then
        pgrep -f "^([^ ]*/)?$name( |$)" >/dev/null && continue
        text=$(cut -d ' ' -f 4- "$file")
        error=$(echo "$text" | errors | tail -n 1)
        # An address that is not the cluster's own tells more than the timeout that it leads to.
        dial=$(echo "$text" | grep -a 'dial tcp' | grep -avE ':(2379|2380|6443)\b' | tail -n 1)
        case $error in *'deadline exceeded'*) error=${dial:-$error} ;; esac
        report "$name" exits $(($(basename "$file" .log) + 1)) "${error:-$(echo "$text" | tail -n 1)}"
    else
        blocks=$(echo "$log" | grep -aF "kube-system/$name-" | grep -a 'Error syncing pod' | grep -avi 'back-\?off')
        mounts=$(echo "$log" | grep -a "MountVolume.SetUp failed.* pod .\?\"$name-")
        [ -z "$blocks" ] || report "$name" blocked "$(echo "$blocks" | wc -l)" "$(echo "$blocks" | tail -n 1)"
        # These come three times as often.
        [ -z "$mounts" ] || report "$name" blocked $(($(echo "$mounts" | wc -l) / 3)) "$(echo "$mounts" | tail -n 1 | sed 's/.*Error: //')"
    fi
done
