architectures:
  sm_121:
    extends: hopper
    description: Blackwell (GB10)
