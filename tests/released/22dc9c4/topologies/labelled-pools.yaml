# Pools that pods can select. `kind-config plan -o json` gives each one's nodeSelector and tolerations.
name: labelled
kubernetesVersion: 1.34

allNodes:
  labels: {env: ci}

pools:
  general:
    count: 2
    labels:
      tier: general
      # These arrive as typed: YAML does not get to make a boolean or a number of them.
      autoscale: on
      driver: 1.10
      slot: 010
  gpu:
    nodeName: gpu
    labels: {accelerator: a100}
    taints: ["nvidia.com/gpu=true:NoSchedule"]
