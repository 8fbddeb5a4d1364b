architectures:
  gfx10-1-generic:
    extends: rdna1
    description: Any RDNA 1 GPU
    elf_machine: 0x52
    covers: [gfx1010, gfx1011, gfx1012, gfx1013]
    min_code_object_version: 6
    capabilities:
      HasCodeObjectV4: false
      HasCodeObjectV5: false
