architectures:
  gfx1010:
    extends: rdna1
    description: RDNA 1 (RX 5700)
    elf_machine: 0x33
