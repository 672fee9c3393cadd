# One topology for a CI matrix. Variables vary the numbers, and layers the rest:
#   K8S=1.33 WORKERS=3 kind-config up ci-matrix.yaml layers/ipv6.yaml layers/verbose.yaml
name: ci-${JOB:-local}
kubernetesVersion: ${K8S:-1.34}

networking:
  kubeProxyMode: ${PROXY_MODE:-iptables}

etcd:
  args: {unsafe-no-fsync: true}

allNodes:
  labels: {env: ci}

pools:
  workers: ${WORKERS:-2}
  gpu:
    count: ${GPUS:-0}
    taints: ["nvidia.com/gpu:NoSchedule"]
