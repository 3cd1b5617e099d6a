# GPUs, from their makers' published specifications. A dump's GPU is recognised by its PCI device
# id, else by `sm` (NCCL: compute capability) or by `gcn` and `sm` (RCCL: compute units).
#   speed   peak single-precision flop/s without matrix units
#   memory  memory bandwidth
#   pcie    GT/s of its slot, for dumps that leave that out
#   wiring  bundled nodes whose GPU links a skeleton gets
models:
  k40m: {generation: pascal, ids: [0x1023], speed: 4.29Tf, memory: 288GBps, pcie: 8}
  p100: {generation: pascal, sm: 60, ids: [0x15f7, 0x15f8, 0x15f9], speed: 10.6Tf, memory: 732GBps, pcie: 8}
  v100: {generation: volta, sm: 70, ids: [0x1db1, 0x1db5, 0x1db8], speed: 15.7Tf, memory: 900GBps, pcie: 8, wiring: [v100-cubemesh-8]}
  t4: {generation: volta, sm: 75, ids: [0x1eb8], speed: 8.1Tf, memory: 320GBps, pcie: 8}
  a100: {generation: ampere, sm: 80, ids: [0x20b2], speed: 19.5Tf, memory: 2039GBps, pcie: 16, wiring: [a100-nvswitch-8, a100-mesh-4]}
  a100-40gb: {generation: ampere, ids: [0x20b0], speed: 19.5Tf, memory: 1555GBps, pcie: 16, wiring: [a100-nvswitch-8, a100-mesh-4]}
  a100-pcie: {generation: ampere, ids: [0x20b5, 0x20f1], speed: 19.5Tf, memory: 1935GBps, pcie: 16}
  a10g: {generation: ampere-pcie, ids: [0x2237], speed: 31.5Tf, memory: 600GBps, pcie: 16}
  rtx3090: {generation: ampere-pcie, ids: [0x2204], speed: 35.6Tf, memory: 936GBps, pcie: 16}
  rtx4090: {generation: ampere-pcie, ids: [0x2684], speed: 82.6Tf, memory: 1008GBps, pcie: 16}
  l4: {generation: ampere-pcie, ids: [0x27b8], speed: 30.3Tf, memory: 300GBps, pcie: 16}
  l40s: {generation: ampere-pcie, ids: [0x26b9], speed: 91.6Tf, memory: 864GBps, pcie: 16}
  h100: {generation: hopper, sm: 90, ids: [0x2330], speed: 67Tf, memory: 3350GBps, pcie: 32, wiring: [h100-nvswitch-8, gh200-mesh-4]}
  h100-pcie: {generation: hopper, ids: [0x2331], speed: 51Tf, memory: 2000GBps, pcie: 32}
  h200: {generation: hopper, ids: [0x2335], speed: 67Tf, memory: 4800GBps, pcie: 32, wiring: [h200-nvswitch-8, gh200-mesh-4]}
  gh200: {generation: hopper, ids: [0x2342, 0x2348], speed: 67Tf, memory: 4000GBps, pcie: 32, wiring: [gh200-mesh-4]}
  b200: {generation: blackwell, sm: 100, ids: [0x2901], speed: 75Tf, memory: 7700GBps, pcie: 32, wiring: [b200-nvswitch-8]}
  gb200: {generation: blackwell, ids: [0x2941], speed: 80Tf, memory: 8000GBps, pcie: 32, wiring: [gb200-nvl72-4]}
  mi60: {generation: vega, gcn: gfx906, sm: 64, ids: [], speed: 14.7Tf, memory: 1024GBps, pcie: 16}
  mi50: {generation: vega, gcn: gfx906, sm: 60, ids: [], speed: 13.3Tf, memory: 1024GBps, pcie: 16}
  mi100: {generation: cdna1, gcn: gfx908, ids: [0x738c], speed: 23.1Tf, memory: 1229GBps, pcie: 16, wiring: [mi100-hives-8]}
  # Each of a package's two dies is a GPU.
  mi250x: {generation: cdna2, gcn: gfx90a, sm: 110, ids: [0x7408], speed: 23.9Tf, memory: 1638GBps, pcie: 16, wiring: [mi250x-8]}
  mi250: {generation: cdna2, gcn: gfx90a, sm: 104, ids: [0x740c], speed: 22.6Tf, memory: 1638GBps, pcie: 16, wiring: [mi250x-8]}
  mi210: {generation: cdna2, ids: [0x740f], speed: 22.6Tf, memory: 1638GBps, pcie: 16}
  mi300x: {generation: cdna3, gcn: gfx94, sm: 304, ids: [0x74a1, 0x74b5], speed: 163.4Tf, memory: 5300GBps, pcie: 32, wiring: [mi300x-8]}
  mi325x: {generation: cdna3, ids: [0x74a5], speed: 163.4Tf, memory: 6000GBps, pcie: 32, wiring: [mi300x-8]}
  mi300a: {generation: cdna3-apu, gcn: gfx94, sm: 228, ids: [0x74a0], speed: 122.6Tf, memory: 5300GBps, pcie: 32, wiring: [mi300a-4]}
  mi355x: {generation: cdna4, gcn: gfx95, ids: [0x75a3], speed: 157.3Tf, memory: 8000GBps, pcie: 32, wiring: [mi355x-8]}
  mi350x: {generation: cdna4, ids: [0x75a0], speed: 144.2Tf, memory: 8000GBps, pcie: 32, wiring: [mi355x-8]}

# The generation of a GPU that is not listed: from this compute capability on, or by its gcn.
nvidia: {0: pascal, 70: volta, 80: ampere, 86: ampere-pcie, 90: hopper, 100: blackwell}
amd: {gfx908: cdna1, gfx90a: cdna2, gfx94: cdna3, gfx95: cdna4, gfx125: cdna4, "": vega}
