architectures:
  gfx1036:
    extends: rdna2
    description: RDNA 2 APU (Raphael)
    elf_machine: 0x45
