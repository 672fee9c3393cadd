# Two clusters that call one another:
#   kind-config run examples/several/two-clusters.yaml --kubeconfig-server container -- make e2e
name: mesh
fastStart: true
allNodes:
  labels: {topology.kubernetes.io/region: "${cluster.name}"}
clusters:
  east: {}
  west: {pools: {workers: 1}}
