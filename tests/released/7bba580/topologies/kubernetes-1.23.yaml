# Up to 1.23, kubeadm's taint is node-role.kubernetes.io/master. It is kept beside the pool's own.
name: legacy
kubernetesVersion: 1.23

pools:
  control-plane:
    taints: ["maintenance=soon:PreferNoSchedule"]
  workers: 1
