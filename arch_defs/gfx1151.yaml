architectures:
  gfx1151:
    extends: rdna3
    description: RDNA 3.5 APU (8060S)
    elf_machine: 0x4a
    registers: {vgprs_per_simd: 1536, vgpr_granule: 24}
