# Four GPUs each fetch a batch, compute on it, and sum their gradients; the first saves the sum.
# gpu0 and gpu1 share a PCIe switch, so their uploads slow each other.
platform: a100-nvswitch-8
steps:
  - {id: upload0, transfer: {src: cpu0, dst: gpu0, size: 256MiB}}
  - {id: upload1, transfer: {src: cpu0, dst: gpu1, size: 256MiB}}
  - {id: upload2, transfer: {src: cpu1, dst: gpu2, size: 256MiB}}
  - {id: upload4, transfer: {src: cpu2, dst: gpu4, size: 256MiB}, at: 2ms}
  - {id: kernel0, compute: {host: gpu0, flops: 200Gf}, after: [upload0]}
  - {id: kernel1, compute: {host: gpu1, flops: 200Gf}, after: [upload1]}
  - {id: kernel2, compute: {host: gpu2, flops: 200Gf}, after: [upload2]}
  - {id: kernel4, compute: {host: gpu4, flops: 200Gf}, after: [upload4]}
  - id: sync
    collective: {op: all_reduce, size: 1GiB, ranks: [gpu0, gpu1, gpu2, gpu4]}
    after: [kernel0, kernel1, kernel2, kernel4]
  - {id: save, transfer: {src: gpu0, dst: cpu0, size: 128MiB}, after: [sync]}
