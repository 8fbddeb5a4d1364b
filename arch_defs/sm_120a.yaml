architectures:
  sm_120a:
    extends: sm_120
    description: sm_120, with the instructions that only it has
    capabilities:
      HasSetMaxRegisters: true
