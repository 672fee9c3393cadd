# Start it:  kind-config generate topology.yaml | kind create cluster --config -
# See it:    kind-config plan topology.yaml
name: dev
# kubernetesVersion: 1.34     # without this, kind's default

pools:
  control-plane:
    count: 1
    # ports: ["8080:80"]      # host:node

  workers:
    count: 2
    labels:
      tier: general
    # zones: [zone-a, zone-b]
    # taints: ["dedicated=batch:NoSchedule"]
    # mounts: ["./data:/data:ro"]
