# One training step of Llama 3 70B on 128 H100s, with tensor, pipeline and data parallelism.
platform: {node: h100-nvswitch-8, nodes: 16}
steps:
  - id: step
    training:
      model: llama3-70b
      global_batch: 128
      tp: 8
      pp: 4
      interleave: 5
      sequence_parallel: true
      sharding: optimizer
