architectures:
  gfx1201:
    extends: rdna4
    description: RDNA 4 (RX 9070 XT)
    elf_machine: 0x4e
