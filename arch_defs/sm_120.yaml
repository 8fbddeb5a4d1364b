architectures:
  sm_120:
    extends: hopper
    description: Blackwell (RTX 50, RTX PRO)
