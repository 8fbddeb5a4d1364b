architectures:
  gfx9-4-generic:
    extends: cdna3
    description: CDNA 3 or CDNA 4
    elf_machine: 0x5f
    covers: [gfx942, gfx950]
    min_code_object_version: 6
    capabilities:
      HasCodeObjectV4: false
      HasCodeObjectV5: false
