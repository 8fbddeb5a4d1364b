# Ada and later, which have 8-bit floats.
families:
  ada:
    extends: nvidia
    compute_unit: {max_groups: 24}
    matrix_instructions:
      mma.sync.aligned.m16n8k32.row.col.f32.e4m3.e4m3.f32:
        {kind: mma, m: 16, n: 8, k: 32, a: fp8, b: fp8, accumulator: f32}
      mma.sync.aligned.m16n8k32.row.col.f32.e4m3.e5m2.f32:
        {kind: mma, m: 16, n: 8, k: 32, a: fp8, b: bf8, accumulator: f32}
      mma.sync.aligned.m16n8k32.row.col.f32.e5m2.e4m3.f32:
        {kind: mma, m: 16, n: 8, k: 32, a: bf8, b: fp8, accumulator: f32}
      mma.sync.aligned.m16n8k32.row.col.f32.e5m2.e5m2.f32:
        {kind: mma, m: 16, n: 8, k: 32, a: bf8, b: bf8, accumulator: f32}
