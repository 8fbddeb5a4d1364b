architectures:
  sm_80:
    extends: nvidia
    description: Ampere (A100, A30)
    limits: {lds_bytes: 166912}
    compute_unit: {waves_per_simd: 16, max_groups: 32, lds_bytes: 167936}
