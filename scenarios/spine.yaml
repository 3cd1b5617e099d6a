# Sixteen H100 nodes under a 2:1 oversubscribed spine: an all-to-all meets a checkpoint.
platform:
  node: h100-nvswitch-8
  nodes: 16
  fabric: {kind: leaf-spine, oversubscription: 2}
steps:
  - {id: experts, collective: {op: all_to_all, size: 1GiB}}
  - {id: checkpoint, transfer: {src: node0/gpu0, dst: node15/cpu0, size: 1GiB}, at: 10ms}
  - {id: gradients, collective: {op: all_reduce, size: 4GiB}, after: [experts]}
