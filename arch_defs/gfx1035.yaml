architectures:
  gfx1035:
    extends: rdna2
    description: RDNA 2 APU (680M)
    elf_machine: 0x3d
