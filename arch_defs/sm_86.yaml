architectures:
  sm_86:
    extends: nvidia
    description: Ampere (A10, A40, RTX 30)
