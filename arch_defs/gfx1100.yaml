architectures:
  gfx1100:
    extends: rdna3
    description: RDNA 3 (RX 7900 XTX)
    elf_machine: 0x41
    registers: {vgprs_per_simd: 1536, vgpr_granule: 24}
