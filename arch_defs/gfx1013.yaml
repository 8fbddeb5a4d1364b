architectures:
  gfx1013:
    extends: rdna1
    description: RDNA 1 APU (BC-250)
    elf_machine: 0x42
