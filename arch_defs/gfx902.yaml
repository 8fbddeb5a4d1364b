architectures:
  gfx902:
    extends: gfx9
    description: Vega APU (Raven, Picasso)
    elf_machine: 0x2d
    capabilities:
      v_mad_mix_f32: true
