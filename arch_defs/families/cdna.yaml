# What every CDNA GPU adds to GFX9. The matrix instructions differ in name between generations.
families:
  cdna:
    extends: gfx9
    supports_sramecc: true
    registers: {max_agprs: 256}
    capabilities:
      HasMFMA: true
      HasAtomicAdd: true
      HasAtomicPackedAddF16: true
      Waitcnt0Disabled: true
      v_fmac_f32: true
      v_fma_mix_f32: true
      v_pk_fmac_f16: true
      v_dot2_f32_f16: true
      v_dot2c_f32_f16: true
      v_dot4_i32_i8: true
      v_dot4c_i32_i8: true
    instructions:
      buffer_atomic_add_f32: {wait_count: 1, wait_queues: [store], max_offset: 4095}
      global_atomic_add_f32: {wait_count: 1, wait_queues: [store], max_offset: 4095}
