architectures:
  sm_89:
    extends: ada
    description: Ada (L4, L40, RTX 40)
