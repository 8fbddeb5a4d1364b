architectures:
  gfx1034:
    extends: rdna2
    description: RDNA 2 (RX 6500 XT)
    elf_machine: 0x3e
