architectures:
  gfx1033:
    extends: rdna2
    description: RDNA 2 APU (Van Gogh)
    elf_machine: 0x39
