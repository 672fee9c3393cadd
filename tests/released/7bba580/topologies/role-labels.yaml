# Role labels are for display, and a kubelet may not set them: start this with `kind-config up`.
# Behaviour hangs on the two node.kubernetes.io/exclude-* labels.
name: roles
allow: [needs-apply]

pools:
  control-plane:
    excludeFromLoadBalancers: false
  infra:
    labels:
      node-role.kubernetes.io/infra:
      node.kubernetes.io/exclude-disruption:
    excludeFromLoadBalancers: true
  workers:
    count: 2
    labels:
      node-role.kubernetes.io/worker:
