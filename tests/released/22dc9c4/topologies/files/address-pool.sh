#!/bin/sh
# Gives MetalLB the last addresses of the engine's IPv4 subnet, which is a /16 unless you state another.
set -eu
prefix=$(jq -r '[.network.subnets[] | select(contains("."))][0] | split(".")[:2] | join(".")' "$KIND_CONFIG_CLUSTER")
kubectl apply --namespace metallb-system --filename - <<YAML
apiVersion: metallb.io/v1beta1
kind: IPAddressPool
metadata: {name: kind}
spec: {addresses: ["$prefix.255.200-$prefix.255.250"]}
---
apiVersion: metallb.io/v1beta1
kind: L2Advertisement
metadata: {name: kind}
YAML
