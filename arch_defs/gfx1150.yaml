architectures:
  gfx1150:
    extends: rdna3
    description: RDNA 3.5 APU (890M)
    elf_machine: 0x43
