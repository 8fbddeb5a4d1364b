# RDNA 2.
families:
  rdna2:
    extends: gfx10
    capabilities:
      v_dot2_f32_f16: true
      v_dot2c_f32_f16: true
      v_dot4_i32_i8: true
      v_dot4c_i32_i8: true
