# Which two GPUs of each server should a small job use, and how much do GPU Direct RDMA and PXN matter?
scenario:
  platform: {node: a100-nvswitch-8, nodes: 4, nics: 4x200Gbps}
  steps:
    - {id: sync, collective: {op: all_reduce, size: 1GiB}}
vary:
  steps.sync.collective.ranks: ["*/gpu[01]", "*/gpu[02]", "*/gpu[04]"]
  platform.gdr: [true, false]
  platform.pxn: [true, false]
