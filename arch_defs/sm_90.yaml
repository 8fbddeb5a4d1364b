architectures:
  sm_90:
    extends: hopper
    description: Hopper (H100, H200)
    limits: {lds_bytes: 232448}
    compute_unit: {waves_per_simd: 16, max_groups: 32, lds_bytes: 233472}
