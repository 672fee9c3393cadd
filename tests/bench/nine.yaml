name: bench
pools:
  control-plane: {role: control-plane, count: 3, labels: {tier: system}, taints: []}
  general: {role: worker, count: 4, labels: {tier: general}, taints: []}
  gpu:
    role: worker
    count: 2
    labels: {tier: gpu}
    taints: [{key: nvidia.com/gpu, value: present, effect: NoSchedule}]
