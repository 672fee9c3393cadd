# Services of type LoadBalancer, with MetalLB and addresses from the nodes' own network.
# Not run by our tests: it downloads MetalLB's manifest and images.
allow: [needs-apply]
setup:
  - apply: https://raw.githubusercontent.com/metallb/metallb/v0.16.1/config/manifests/metallb-native.yaml
  - wait: {resource: deployment/controller, namespace: metallb-system}
  - wait: {resource: daemonset/speaker, namespace: metallb-system}
  - name: give MetalLB its addresses
    namespace: metallb-system
    manifest:
      - apiVersion: metallb.io/v1beta1
        kind: IPAddressPool
        metadata: {name: kind}
        spec: {addresses: ["${network.freeRange}"]}
      - apiVersion: metallb.io/v1beta1
        kind: L2Advertisement
        metadata: {name: kind}
pools:
  workers: 1
