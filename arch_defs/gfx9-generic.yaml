architectures:
  gfx9-generic:
    extends: gfx9
    description: Any Vega GPU
    elf_machine: 0x51
    covers: [gfx900, gfx902, gfx904, gfx906, gfx909, gfx90c]
    min_code_object_version: 6
    capabilities:
      HasCodeObjectV4: false
      HasCodeObjectV5: false
