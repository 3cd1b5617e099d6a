# CLBlast runs its direct kernel while m × n × k is below the cube of this. Source: the default rows
# of its GemmRoutine tables (commit eeff251).
indirect_from: {float16: 320, float32: 896, float64: 1408, complex64: 1088, complex128: 1024}

# A compute unit, as on NVIDIA GPUs since Kepler. The last two are guesses.
unit: {warp: 32, unit_threads: 2048, unit_registers: 65536, most_registers: 255, base_registers: 24, launch: 1.0e-05}
