networking:
  ipFamily: ipv6
