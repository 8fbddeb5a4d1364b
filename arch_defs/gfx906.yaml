architectures:
  gfx906:
    extends: gfx9
    description: Vega 20 (MI50, MI60, Radeon VII)
    elf_machine: 0x2f
    supports_sramecc: true
    capabilities:
      v_fmac_f32: true
      v_fma_mix_f32: true
      v_dot2_f32_f16: true
      v_dot4_i32_i8: true
