# Six workers, two in each zone.
name: zones
allNodes:
  labels: {topology.kubernetes.io/region: local}

pools:
  workers:
    count: 6
    zones: [zone-a, zone-b, zone-c]
