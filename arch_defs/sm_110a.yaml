architectures:
  sm_110a:
    extends: sm_110
    description: sm_110, with the instructions that only it has
    capabilities:
      HasSetMaxRegisters: true
      HasTensorMemory: true
