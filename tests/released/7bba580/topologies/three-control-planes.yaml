# The second control plane joins, so its label goes in a JoinConfiguration patch.
# By hand, people write InitConfiguration here, and kind drops it in silence (kind issue 3355).
name: ha
pools:
  control-plane: 1
  ingress:
    role: control-plane
    labels: {ingress-ready: true}
  standby:
    role: control-plane
  workers: 1
