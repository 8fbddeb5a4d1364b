architectures:
  gfx904:
    extends: gfx9
    description: Vega 12
    elf_machine: 0x2e
    capabilities:
      v_fma_mix_f32: true
