architectures:
  sm_88:
    extends: nvidia
    description: Ampere
