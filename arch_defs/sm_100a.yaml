architectures:
  sm_100a:
    extends: sm_100
    description: sm_100, with the instructions that only it has
    capabilities:
      HasSetMaxRegisters: true
      HasTensorMemory: true
