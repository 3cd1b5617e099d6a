# The rest of each GPU in gpus.yaml, from its maker's published specification: memory in GiB, compute
# units, and dense peak Tflop/s with matrix units. Its float32 peak and memory bandwidth are there.
# `name` and `architecture` are as OpenCL reports them, and `like` lends its fitted constants.
makers:
  NVIDIA: {work_item_sizes: [1024, 1024, 64], work_group: 1024, local_memory: 49152}
  AMD: {work_item_sizes: [1024, 1024, 1024], work_group: 256, local_memory: 65536}
models:
  k40m: {name: Tesla K40m, architecture: SM3.5, memory: 12, units: 15, float64: 1.43}
  p100: {name: Tesla P100-SXM2-16GB, architecture: SM6.0, memory: 16, units: 56, float64: 5.3, float16: 21.2}
  v100: {name: Tesla V100-SXM2-32GB, architecture: SM7.0, memory: 32, units: 80, float64: 7.8, float16: 125}
  t4: {name: Tesla T4, architecture: SM7.5, memory: 16, units: 40, float64: 0.25, float16: 65}
  a100: {name: NVIDIA A100-SXM4-80GB, architecture: SM8.0, memory: 80, units: 108, float64: 19.5, bfloat16: 312}
  a100-40gb: {name: NVIDIA A100-SXM4-40GB, architecture: SM8.0, memory: 40, units: 108, float64: 19.5, bfloat16: 312}
  a100-pcie: {name: NVIDIA A100 80GB PCIe, architecture: SM8.0, memory: 80, units: 108, float64: 19.5, bfloat16: 312}
  a10g: {name: NVIDIA A10G, architecture: SM8.6, memory: 24, units: 80, float64: 0.49, bfloat16: 70}
  rtx3090: {name: NVIDIA GeForce RTX 3090, architecture: SM8.6, memory: 24, units: 82, float64: 0.56, bfloat16: 71}
  rtx4090: {name: NVIDIA GeForce RTX 4090, architecture: SM8.9, memory: 24, units: 128, float64: 1.29, bfloat16: 165, float8: 330}
  l4: {name: NVIDIA L4, architecture: SM8.9, memory: 24, units: 58, float64: 0.47, bfloat16: 121, float8: 242}
  l40s: {name: NVIDIA L40S, architecture: SM8.9, memory: 48, units: 142, float64: 1.43, bfloat16: 362, float8: 733}
  h100: {name: NVIDIA H100 80GB HBM3, architecture: SM9.0, memory: 80, units: 132, float64: 67, bfloat16: 989, float8: 1979}
  h100-pcie: {name: NVIDIA H100 PCIe, architecture: SM9.0, memory: 80, units: 114, float64: 51, bfloat16: 756, float8: 1513, like: h100}
  h200: {name: NVIDIA H200, architecture: SM9.0, memory: 141, units: 132, float64: 67, bfloat16: 989, float8: 1979, like: h100}
  gh200: {name: NVIDIA GH200 120GB, architecture: SM9.0, memory: 96, units: 132, float64: 67, bfloat16: 989, float8: 1979, like: h100}
  b200: {name: NVIDIA B200, architecture: SM10.0, memory: 180, units: 148, float64: 37, bfloat16: 2250, float8: 4500}
  gb200: {name: NVIDIA GB200, architecture: SM10.0, memory: 186, units: 148, float64: 40, bfloat16: 2500, float8: 5000, like: b200}
  mi50: {name: AMD Instinct MI50, architecture: gfx906, memory: 32, units: 60, float64: 6.6, float16: 26.5}
  mi60: {name: AMD Instinct MI60, architecture: gfx906, memory: 32, units: 64, float64: 7.4, float16: 29.5}
  mi100: {name: AMD Instinct MI100, architecture: gfx908, memory: 32, units: 120, float64: 11.5, float16: 184.6, bfloat16: 92.3}
  mi210: {name: AMD Instinct MI210, architecture: gfx90a, memory: 64, units: 104, float64: 45.3, bfloat16: 181}
  mi250: {name: AMD Instinct MI250, architecture: gfx90a, memory: 64, units: 104, float64: 45.3, bfloat16: 181}
  mi250x: {name: AMD Instinct MI250X, architecture: gfx90a, memory: 64, units: 110, float64: 47.9, bfloat16: 191.5}
  mi300a: {name: AMD Instinct MI300A, architecture: gfx942, memory: 128, units: 228, float64: 122.6, bfloat16: 981, float8: 1961, like: mi300x}
  mi300x: {name: AMD Instinct MI300X, architecture: gfx942, memory: 192, units: 304, float64: 163.4, bfloat16: 1307, float8: 2615}
  mi325x: {name: AMD Instinct MI325X, architecture: gfx942, memory: 256, units: 304, float64: 163.4, bfloat16: 1307, float8: 2615, like: mi300x}
  mi350x: {name: AMD Instinct MI350X, architecture: gfx950, memory: 288, units: 256, float64: 72.1, bfloat16: 2307, float8: 4614, like: mi300x}
  mi355x: {name: AMD Instinct MI355X, architecture: gfx950, memory: 288, units: 256, float64: 78.6, bfloat16: 2516, float8: 5033, like: mi300x}
