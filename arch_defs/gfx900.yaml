architectures:
  gfx900:
    extends: gfx9
    description: Vega 10 (MI25)
    elf_machine: 0x2c
    aliases: [Vega10, gfx901]
    capabilities:
      v_mad_mix_f32: true
