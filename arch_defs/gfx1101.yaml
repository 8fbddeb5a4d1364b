architectures:
  gfx1101:
    extends: rdna3
    description: RDNA 3 (RX 7800 XT)
    elf_machine: 0x46
    registers: {vgprs_per_simd: 1536, vgpr_granule: 24}
