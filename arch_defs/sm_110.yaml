architectures:
  sm_110:
    extends: hopper
    description: Blackwell (Jetson Thor)
    limits: {lds_bytes: 232448}
    compute_unit: {lds_bytes: 233472}
