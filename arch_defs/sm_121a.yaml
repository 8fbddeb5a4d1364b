architectures:
  sm_121a:
    extends: sm_121
    description: sm_121, with the instructions that only it has
    capabilities:
      HasSetMaxRegisters: true
