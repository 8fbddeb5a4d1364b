architectures:
  sm_87:
    extends: nvidia
    description: Ampere (Jetson Orin)
    limits: {lds_bytes: 166912}
    compute_unit: {lds_bytes: 167936}
