name: t
kubernetesVersion: "1.29"
pools:
  control-plane:
    schedulable: false
    labels: {k8s.io/a: b}
    kubelet: {args: {max-pods: 50}}
registries: {"localhost:5001": {mirrors: ["http://kind-registry:5000"]}}
