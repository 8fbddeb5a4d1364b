architectures:
  gfx90c:
    extends: gfx9
    description: Vega APU (Renoir, Cezanne)
    elf_machine: 0x32
    capabilities:
      v_mad_mix_f32: true
