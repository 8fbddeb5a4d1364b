architectures:
  gfx10-3-generic:
    extends: rdna2
    description: Any RDNA 2 GPU
    elf_machine: 0x53
    covers: [gfx1030, gfx1031, gfx1032, gfx1033, gfx1034, gfx1035, gfx1036]
    min_code_object_version: 6
    capabilities:
      HasCodeObjectV4: false
      HasCodeObjectV5: false
