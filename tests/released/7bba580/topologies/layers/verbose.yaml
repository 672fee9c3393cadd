apiServer:
  args: {v: 4}
scheduler:
  args: {v: 4}
allNodes:
  kubelet:
    args: {v: 4}
