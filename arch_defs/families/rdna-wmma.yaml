# RDNA 3 and later, which have matrix instructions.
families:
  rdna-wmma:
    extends: rdna
    capabilities:
      HasAtomicAdd: true
      PackedWorkitemIDs: true
      HasWMMA: true
      HasWMMA_F16_ACC: true
      HasWMMA_f32_16x16x16_f16: true
      HasWMMA_f16_16x16x16_f16: true
      HasWMMA_bf16_16x16x16_bf16: true
      v_dot2_f32_f16: true
      v_dot4_i32_i8: true
    matrix_instructions:
      v_wmma_f32_16x16x16_f16: {kind: wmma, m: 16, n: 16, k: 16, a: f16, b: f16, accumulator: f32}
      v_wmma_f32_16x16x16_bf16:
        {kind: wmma, m: 16, n: 16, k: 16, a: bf16, b: bf16, accumulator: f32}
      v_wmma_f16_16x16x16_f16: {kind: wmma, m: 16, n: 16, k: 16, a: f16, b: f16, accumulator: f16}
      v_wmma_bf16_16x16x16_bf16:
        {kind: wmma, m: 16, n: 16, k: 16, a: bf16, b: bf16, accumulator: bf16}
      v_wmma_i32_16x16x16_iu8: {kind: wmma, m: 16, n: 16, k: 16, a: i8, b: i8, accumulator: i32}
      v_wmma_i32_16x16x16_iu4: {kind: wmma, m: 16, n: 16, k: 16, a: i4, b: i4, accumulator: i32}
    instructions:
      ds_load_u8: {wait_count: 1, wait_queues: [lds], max_offset: 65535}
      ds_load_u16: {wait_count: 1, wait_queues: [lds], max_offset: 65535}
      ds_load_b32: {wait_count: 1, wait_queues: [lds], max_offset: 65535}
      ds_load_b64: {wait_count: 1, wait_queues: [lds], max_offset: 65535}
      ds_load_b96: {wait_count: 1, wait_queues: [lds], max_offset: 65535}
      ds_load_b128: {wait_count: 1, wait_queues: [lds], max_offset: 65535}
      ds_store_b8: {wait_count: 1, wait_queues: [lds], max_offset: 65535}
      ds_store_b16: {wait_count: 1, wait_queues: [lds], max_offset: 65535}
      ds_store_b32: {wait_count: 1, wait_queues: [lds], max_offset: 65535}
      ds_store_b64: {wait_count: 1, wait_queues: [lds], max_offset: 65535}
      ds_store_b96: {wait_count: 1, wait_queues: [lds], max_offset: 65535}
      ds_store_b128: {wait_count: 1, wait_queues: [lds], max_offset: 65535}
      ds_load_2addr_b32: {wait_count: 1, wait_queues: [lds], max_offset: 255}
      ds_load_2addr_b64: {wait_count: 1, wait_queues: [lds], max_offset: 255}
      ds_store_2addr_b32: {wait_count: 1, wait_queues: [lds], max_offset: 255}
      ds_store_2addr_b64: {wait_count: 1, wait_queues: [lds], max_offset: 255}
