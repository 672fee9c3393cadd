# One pool gives Guaranteed pods whole CPUs. A kubelet may not set its label, so use `kind-config up`.
name: cpu-pinning
allow: [needs-apply]

pools:
  pinned:
    labels:
      alpha.kubernetes.io/cpu-policy: static
    kubelet:
      config:
        cpuManagerPolicy: static
        reservedSystemCPUs: 0
  shared: 1
