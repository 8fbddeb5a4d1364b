architectures:
  gfx1153:
    extends: rdna3
    description: RDNA 3.5 APU
    elf_machine: 0x58
