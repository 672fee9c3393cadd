# Start it:  kind-config up       Test on it:  kind-config run -- make e2e
# See it:    kind-config plan     Check it:    kind-config check --fix
name: dev
# kubernetesVersion: 1.34     # without this, kind's default
# fastStart: true             # tunes the control plane for a quick start
# localRegistry: true         # push to it, and the nodes pull from it
# loadImages: [app:dev]
# setup: [{apply: ./deploy}]  # also `helm`, `manifest`, `wait`, `run` and `exec`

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
    # resources: {cpu: 1, memory: 2Gi}

  # fleet: {simulated: true, count: 100}
