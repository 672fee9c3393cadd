# MetalLB, with an address pool from the top of the engine's subnet. The last step needs jq.
allow: [needs-apply]
setup:
  - apply: https://raw.githubusercontent.com/metallb/metallb/v0.14.9/config/manifests/metallb-native.yaml
  - wait: {resource: deployment/controller, namespace: metallb-system}
  - run: [sh, files/address-pool.sh]
pools:
  workers: 1
