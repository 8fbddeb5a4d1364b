architectures:
  gfx1012:
    extends: rdna1
    description: RDNA 1 (RX 5500, Pro W5500)
    elf_machine: 0x35
    capabilities:
      v_dot2_f32_f16: true
      v_dot2c_f32_f16: true
      v_dot4_i32_i8: true
      v_dot4c_i32_i8: true
