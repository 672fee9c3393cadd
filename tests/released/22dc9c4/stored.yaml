name: stored
kubernetesVersion: 1.34.0
fastStart: true
localRegistry: true
engine:
  extraNetworks: {storage: {}}
setup:
  - apply: http://127.0.0.1:8099/settings.yaml
  - wait: {resource: configmaps/settings, namespace: default, for: create}
  - exec: [echo, "${node.name}", "${WORD:-two words}", "${ABSENT:-}"]
    pools: [each]
  - run: [echo, "${cluster.name}", "--token=${TOKEN:-secret}"]
pools:
  each:
    count: 2
    labels: {example.com/node: "${node.name}"}
    annotations: {example.com/pool: "${pool.name}"}
    taints: ["each:PreferNoSchedule"]
  sized:
    resources: {cpu: 500m, example.com/gpu: 2}
  many: {simulated: true, count: 2, zones: [a, b], resources: {nvidia.com/gpu: 4}}
