architectures:
  gfx1200:
    extends: rdna4
    description: RDNA 4 (RX 9060 XT)
    elf_machine: 0x48
