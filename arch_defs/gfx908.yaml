architectures:
  gfx908:
    extends: cdna1
    description: CDNA 1 (MI100)
    elf_machine: 0x30
