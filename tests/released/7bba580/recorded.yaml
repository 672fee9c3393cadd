name: t
kubernetesVersion: "1.34"
featureGates: {ImageVolume: true}
pools:
  control-plane:
    schedulable: false
    labels: {k8s.io/a: b}
    kubelet: {args: {max-pods: 50}}
