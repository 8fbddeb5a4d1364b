architectures:
  gfx1032:
    extends: rdna2
    description: RDNA 2 (RX 6600 XT)
    elf_machine: 0x38
