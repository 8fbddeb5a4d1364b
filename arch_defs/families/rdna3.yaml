# RDNA 3 and RDNA 3.5.
families:
  rdna3:
    extends: rdna-wmma
    wait_counters: {vmcnt: 63, vscnt: 63, lgkmcnt: 63, expcnt: 7}
    capabilities:
      HasExpcnt: true
      HasWMMA_DuplicatedOperands: true
      s_barrier: true
      v_dot2c_f32_f16: true
    instructions:
      buffer_load_u8: {wait_count: 1, wait_queues: [load], max_offset: 4095}
      buffer_load_u16: {wait_count: 1, wait_queues: [load], max_offset: 4095}
      buffer_load_b32: {wait_count: 1, wait_queues: [load], max_offset: 4095}
      buffer_load_b64: {wait_count: 1, wait_queues: [load], max_offset: 4095}
      buffer_load_b96: {wait_count: 1, wait_queues: [load], max_offset: 4095}
      buffer_load_b128: {wait_count: 1, wait_queues: [load], max_offset: 4095}
      buffer_store_b8: {wait_count: 1, wait_queues: [vector_store], max_offset: 4095}
      buffer_store_b16: {wait_count: 1, wait_queues: [vector_store], max_offset: 4095}
      buffer_store_b32: {wait_count: 1, wait_queues: [vector_store], max_offset: 4095}
      buffer_store_b64: {wait_count: 1, wait_queues: [vector_store], max_offset: 4095}
      buffer_store_b96: {wait_count: 1, wait_queues: [vector_store], max_offset: 4095}
      buffer_store_b128: {wait_count: 1, wait_queues: [vector_store], max_offset: 4095}
      global_load_u8: {wait_count: 1, wait_queues: [load], max_offset: 4095}
      global_load_u16: {wait_count: 1, wait_queues: [load], max_offset: 4095}
      global_load_b32: {wait_count: 1, wait_queues: [load], max_offset: 4095}
      global_load_b64: {wait_count: 1, wait_queues: [load], max_offset: 4095}
      global_load_b96: {wait_count: 1, wait_queues: [load], max_offset: 4095}
      global_load_b128: {wait_count: 1, wait_queues: [load], max_offset: 4095}
      global_store_b8: {wait_count: 1, wait_queues: [vector_store], max_offset: 4095}
      global_store_b16: {wait_count: 1, wait_queues: [vector_store], max_offset: 4095}
      global_store_b32: {wait_count: 1, wait_queues: [vector_store], max_offset: 4095}
      global_store_b64: {wait_count: 1, wait_queues: [vector_store], max_offset: 4095}
      global_store_b96: {wait_count: 1, wait_queues: [vector_store], max_offset: 4095}
      global_store_b128: {wait_count: 1, wait_queues: [vector_store], max_offset: 4095}
      buffer_atomic_add_f32: {wait_count: 1, wait_queues: [vector_store], max_offset: 4095}
      global_atomic_add_f32: {wait_count: 1, wait_queues: [vector_store], max_offset: 4095}
      s_load_b32: {wait_count: 1, wait_queues: [scalar_memory], max_offset: 1048575}
      s_load_b64: {wait_count: 1, wait_queues: [scalar_memory], max_offset: 1048575}
      s_load_b128: {wait_count: 1, wait_queues: [scalar_memory], max_offset: 1048575}
      s_load_b256: {wait_count: 1, wait_queues: [scalar_memory], max_offset: 1048575}
      s_load_b512: {wait_count: 1, wait_queues: [scalar_memory], max_offset: 1048575}
