architectures:
  gfx1031:
    extends: rdna2
    description: RDNA 2 (RX 6700 XT)
    elf_machine: 0x37
