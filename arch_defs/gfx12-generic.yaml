architectures:
  gfx12-generic:
    extends: rdna4
    description: Any RDNA 4 GPU
    elf_machine: 0x59
    covers: [gfx1200, gfx1201]
    min_code_object_version: 6
    capabilities:
      HasCodeObjectV4: false
      HasCodeObjectV5: false
