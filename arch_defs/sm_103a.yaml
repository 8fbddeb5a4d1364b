architectures:
  sm_103a:
    extends: sm_103
    description: sm_103, with the instructions that only it has
    capabilities:
      HasSetMaxRegisters: true
      HasTensorMemory: true
