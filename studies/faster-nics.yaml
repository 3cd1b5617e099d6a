# What do faster NICs buy Llama 3 70B on 1,024 GPUs? With and without overlap, since the answer depends on it.
scenario: training
set:
  platform.nodes: 128
  steps.step.training.global_batch: 1024
vary:
  steps.step.training.overlap: [[], [dp, pp]]
  platform.nics: [8x200Gbps, 8x400Gbps, 8x800Gbps]
baseline: {platform.nics: 8x400Gbps}
