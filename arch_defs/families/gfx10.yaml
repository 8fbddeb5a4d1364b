# RDNA 1 and RDNA 2.
families:
  gfx10:
    extends: rdna
    wait_counters: {vmcnt: 63, vscnt: 63, lgkmcnt: 63, expcnt: 7}
    capabilities:
      HasDirectToLds: true
      HasExpcnt: true
      s_barrier: true
    instructions:
      buffer_load_ubyte: {wait_count: 1, wait_queues: [load], max_offset: 4095}
      buffer_load_ushort: {wait_count: 1, wait_queues: [load], max_offset: 4095}
      buffer_load_dword: {wait_count: 1, wait_queues: [load], max_offset: 4095}
      buffer_load_dwordx2: {wait_count: 1, wait_queues: [load], max_offset: 4095}
      buffer_load_dwordx3: {wait_count: 1, wait_queues: [load], max_offset: 4095}
      buffer_load_dwordx4: {wait_count: 1, wait_queues: [load], max_offset: 4095}
      buffer_store_byte: {wait_count: 1, wait_queues: [vector_store], max_offset: 4095}
      buffer_store_short: {wait_count: 1, wait_queues: [vector_store], max_offset: 4095}
      buffer_store_dword: {wait_count: 1, wait_queues: [vector_store], max_offset: 4095}
      buffer_store_dwordx2: {wait_count: 1, wait_queues: [vector_store], max_offset: 4095}
      buffer_store_dwordx3: {wait_count: 1, wait_queues: [vector_store], max_offset: 4095}
      buffer_store_dwordx4: {wait_count: 1, wait_queues: [vector_store], max_offset: 4095}
      global_load_ubyte: {wait_count: 1, wait_queues: [load], max_offset: 2047}
      global_load_ushort: {wait_count: 1, wait_queues: [load], max_offset: 2047}
      global_load_dword: {wait_count: 1, wait_queues: [load], max_offset: 2047}
      global_load_dwordx2: {wait_count: 1, wait_queues: [load], max_offset: 2047}
      global_load_dwordx3: {wait_count: 1, wait_queues: [load], max_offset: 2047}
      global_load_dwordx4: {wait_count: 1, wait_queues: [load], max_offset: 2047}
      global_store_byte: {wait_count: 1, wait_queues: [vector_store], max_offset: 2047}
      global_store_short: {wait_count: 1, wait_queues: [vector_store], max_offset: 2047}
      global_store_dword: {wait_count: 1, wait_queues: [vector_store], max_offset: 2047}
      global_store_dwordx2: {wait_count: 1, wait_queues: [vector_store], max_offset: 2047}
      global_store_dwordx3: {wait_count: 1, wait_queues: [vector_store], max_offset: 2047}
      global_store_dwordx4: {wait_count: 1, wait_queues: [vector_store], max_offset: 2047}
      ds_read_u8: {wait_count: 1, wait_queues: [lds], max_offset: 65535}
      ds_read_u16: {wait_count: 1, wait_queues: [lds], max_offset: 65535}
      ds_read_b32: {wait_count: 1, wait_queues: [lds], max_offset: 65535}
      ds_read_b64: {wait_count: 1, wait_queues: [lds], max_offset: 65535}
      ds_read_b96: {wait_count: 1, wait_queues: [lds], max_offset: 65535}
      ds_read_b128: {wait_count: 1, wait_queues: [lds], max_offset: 65535}
      ds_write_b8: {wait_count: 1, wait_queues: [lds], max_offset: 65535}
      ds_write_b16: {wait_count: 1, wait_queues: [lds], max_offset: 65535}
      ds_write_b32: {wait_count: 1, wait_queues: [lds], max_offset: 65535}
      ds_write_b64: {wait_count: 1, wait_queues: [lds], max_offset: 65535}
      ds_write_b96: {wait_count: 1, wait_queues: [lds], max_offset: 65535}
      ds_write_b128: {wait_count: 1, wait_queues: [lds], max_offset: 65535}
      ds_read2_b32: {wait_count: 1, wait_queues: [lds], max_offset: 255}
      ds_read2_b64: {wait_count: 1, wait_queues: [lds], max_offset: 255}
      ds_write2_b32: {wait_count: 1, wait_queues: [lds], max_offset: 255}
      ds_write2_b64: {wait_count: 1, wait_queues: [lds], max_offset: 255}
      s_load_dword: {wait_count: 1, wait_queues: [scalar_memory], max_offset: 1048575}
      s_load_dwordx2: {wait_count: 1, wait_queues: [scalar_memory], max_offset: 1048575}
      s_load_dwordx4: {wait_count: 1, wait_queues: [scalar_memory], max_offset: 1048575}
      s_load_dwordx8: {wait_count: 1, wait_queues: [scalar_memory], max_offset: 1048575}
      s_load_dwordx16: {wait_count: 1, wait_queues: [scalar_memory], max_offset: 1048575}
