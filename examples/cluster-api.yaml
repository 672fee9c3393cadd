# The same pools on kind and on real machines.
# Not run by our tests: with this command it needs Cluster API, and the AWS objects that it names.
#   kind-config generate examples/cluster-api.yaml --format cluster-api | kubectl apply -f -
name: shop
kubernetesVersion: v1.34.0
clusterApi:
  infrastructure: {kind: AWSCluster, name: shop}
allNodes:
  machineTemplate: {kind: AWSMachineTemplate, name: small}
pools:
  control-plane: 3
  web: {count: 2, zones: [eu-west-1a, eu-west-1b]}
  gpu:
    machineTemplate: {name: gpu}
    labels: {accelerator: a100}
    taints: ["nvidia.com/gpu:NoSchedule"]
