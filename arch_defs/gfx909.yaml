architectures:
  gfx909:
    extends: gfx9
    description: Vega APU (Raven 2)
    elf_machine: 0x31
    capabilities:
      v_mad_mix_f32: true
