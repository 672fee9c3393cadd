# A CNI's own tests: `kind-config run examples/cni-under-test.yaml -- make e2e`, after `make image`.
allow: [needs-apply]
fastStart: true
networking: {disableDefaultCNI: true, ipFamily: dual}
allNodes:
  sysctls: {net.ipv6.conf.all.forwarding: 1}
loadImages: ["${CNI_IMAGE:-my-cni:dev}"]
setup:
  - exec: [ethtool, -K, eth0, tx, "off"]
  - apply: "${CNI_MANIFEST:-https://example.com/my-cni.yaml}"
  - wait: {resource: daemonset/my-cni, namespace: kube-system}
  - wait: nodes
pools:
  workers: 2
