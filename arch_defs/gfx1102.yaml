architectures:
  gfx1102:
    extends: rdna3
    description: RDNA 3 (RX 7600)
    elf_machine: 0x47
