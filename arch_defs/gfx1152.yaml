architectures:
  gfx1152:
    extends: rdna3
    description: RDNA 3.5 APU (860M)
    elf_machine: 0x55
