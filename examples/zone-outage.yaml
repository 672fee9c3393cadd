# A worker in each of three zones. Try `kind-config fail --zone zone-a`, and then `kind-config recover`.
name: outage
fastStart: true
fastFailover: true

pools:
  workers:
    count: 3
    zones: [zone-a, zone-b, zone-c]
