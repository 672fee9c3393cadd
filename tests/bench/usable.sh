# What the benchmarks of running clusters share: a working folder, plain kind, and the time until a cluster is usable.
# KIND_CONFIG_BUSYBOX is an image that the nodes have or can pull, and the path of busybox in it.
# shellcheck shell=bash
read -r busybox_image busybox <<<"${KIND_CONFIG_BUSYBOX:-busybox:1.37 /bin/busybox}"
work=$(mktemp -d) && cd "$work" || exit
export KUBECONFIG=$work/kubeconfig KIND_CLUSTER_NAME=kind-config-bench-$$
trap 'kind delete cluster --quiet; rm -rf "$work"' EXIT

# Prints a pod's spec that runs a script, in which $b is busybox.
running() {
  echo "{containers: [{name: c, image: '$busybox_image', imagePullPolicy: IfNotPresent, command: [$busybox, sh, -c, 'b=$busybox; $1']}]}"
}

# Usage: plain_kind CONTROL_PLANES WORKERS IMAGE
plain_kind() {
  {
    printf 'kind: Cluster\napiVersion: kind.x-k8s.io/v1alpha4\nnodes:\n'
    for ((n = 0; n < $1; n++)); do echo '- role: control-plane'; done
    for ((n = 0; n < $2; n++)); do echo '- role: worker'; done
  } | kind create cluster --config - --image "$3"
}

retry() {
  local deadline=$((SECONDS + 600))
  until "$@"; do
    ((SECONDS < deadline)) || return
    sleep 0.2
  done
}

# Returns once a new pod has resolved the Service `kubernetes` and connected to it.
reach_a_service() { reach_a_service_from ''; }

# Usage: reach_a_service_from NODE. With an empty name, any node will do.
reach_a_service_from() {
  # shellcheck disable=SC2016
  local script='until $b timeout 1 $b nslookup -type=a kubernetes.default.svc.cluster.local &&
    $b timeout 1 $b nc $KUBERNETES_SERVICE_HOST 443 -e $b true; do $b sleep 0.1; done; echo reached; $b sleep 999'
  local spec
  spec=$(running "${script//$'\n'/}")
  [[ -z $1 ]] || spec="{nodeSelector: {kubernetes.io/hostname: $1}, ${spec#\{}"
  echo "{apiVersion: v1, kind: Pod, metadata: {name: client}, spec: $spec}" >client.yaml
  retry kubectl create --validate=false -f client.yaml && retry has_reached
}

has_reached() { [[ $(kubectl get --raw /api/v1/namespaces/default/pods/client/log) == *reached* ]]; }

# Usage: timed NAME COMMAND... It adds the command's milliseconds to the file NAME.
timed() {
  local name=$1 start=${EPOCHREALTIME/./}
  "${@:2}" >log 2>&1 || { cat log; exit 1; }
  echo $(((${EPOCHREALTIME/./} - start) / 1000)) >>"$name"
  echo "$name: $(tail -n 1 "$name") ms"
}

median() { sort -n "$1" | awk '{ms[NR] = $1} END {print (ms[int((NR + 1) / 2)] + ms[int(NR / 2) + 1]) / 2000}'; }

# Usage: compare NAME [OTHER]. It compares the medians of two files. The other is `plain` by default.
compare() {
  awk -v name="$1" -v other="${2:-plain kind}" -v theirs="$(median "${2:-plain}")" -v ours="$(median "$1")" \
    'BEGIN {printf "medians: %s %.1f s, %s %.1f s, %.2f times as fast\n", other, theirs, name, ours, theirs / ours}'
}
