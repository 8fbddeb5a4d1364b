# GFX8 and GFX9: four SIMDs in a CU, and waves of 64 lanes.
families:
  gcn:
    extends: amdgpu
    wave_sizes: [64]
    compute_unit:
      simds: 4
      waves_per_simd: 10
      max_groups: 16
      lds_bytes: 65536
      lds_granule_bytes: 512
      lds_banks: 32
    registers:
      vgprs_per_simd: 256
      vgpr_granule: 4
      max_vgprs: 256
      max_sgprs: 102
      sgprs_per_simd: 800
    wait_counters: {vmcnt: 15, lgkmcnt: 15, expcnt: 7}
    capabilities:
      CMPXWritesSGPR: true
      HasDirectToLds: true
      HasExpcnt: true
      UnalignedVGPRs: true
      s_barrier: true
      v_mac_f16: true
      v_mac_f32: true
    instructions:
      buffer_load_ubyte: {wait_count: 1, wait_queues: [load], max_offset: 4095}
      buffer_load_ushort: {wait_count: 1, wait_queues: [load], max_offset: 4095}
      buffer_load_dword: {wait_count: 1, wait_queues: [load], max_offset: 4095}
      buffer_load_dwordx2: {wait_count: 1, wait_queues: [load], max_offset: 4095}
      buffer_load_dwordx3: {wait_count: 1, wait_queues: [load], max_offset: 4095}
      buffer_load_dwordx4: {wait_count: 1, wait_queues: [load], max_offset: 4095}
      buffer_store_byte: {wait_count: 1, wait_queues: [store], max_offset: 4095}
      buffer_store_short: {wait_count: 1, wait_queues: [store], max_offset: 4095}
      buffer_store_dword: {wait_count: 1, wait_queues: [store], max_offset: 4095}
      buffer_store_dwordx2: {wait_count: 1, wait_queues: [store], max_offset: 4095}
      buffer_store_dwordx3: {wait_count: 1, wait_queues: [store], max_offset: 4095}
      buffer_store_dwordx4: {wait_count: 1, wait_queues: [store], max_offset: 4095}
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
