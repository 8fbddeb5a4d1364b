architectures:
  gfx1103:
    extends: rdna3
    description: RDNA 3 APU (780M)
    elf_machine: 0x44
