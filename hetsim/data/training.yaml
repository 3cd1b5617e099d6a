# Shapes from the models' papers and published configurations.
models:
  gpt3-175b: &gpt3 {layers: 96, hidden: 12288, heads: 96, seq: 2048}
  gpt3: *gpt3
  llama3-8b: &llama
    {layers: 32, hidden: 4096, ffn: 14336, heads: 32, kv_heads: 8, seq: 8192, vocab: 128256, gated: true, tied: false, attention: flash}
  llama3-70b: {<<: *llama, layers: 80, hidden: 8192, ffn: 28672, heads: 64}
  llama3-405b: {<<: *llama, layers: 126, hidden: 16384, ffn: 53248, heads: 128}
  mixtral-8x7b: {<<: *llama, seq: 4096, vocab: 32000, experts: 8, top_k: 2}

# Bytes read and written per element by the kernels between the matrix products, counted from what
# they do with 16-bit values and 1-byte dropout masks.
traffic:
  residual: 22  # Two layer norms, and twice bias, dropout and addition
  activation: 4  # Per input of the feed-forward block's nonlinearity
  scores: 9  # Softmax and dropout on standard attention's s × s scores
  backward: 1.3  # The backward pass, relative to these three
  accumulation: 10  # Adding a micro-batch's gradient, per parameter
  logits: 24  # Cross-entropy in 32 bits, forward and backward
  optimiser: 36  # Adam with 32-bit state, clipping, and the copy to 16 bits

# The share of the peak that fused attention reaches. A guess, between FlashAttention's versions.
flash_efficiency: 0.5
