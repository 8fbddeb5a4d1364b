# GFX9: Vega, and the base of CDNA.
families:
  gfx9:
    extends: gcn
    supports_xnack: true
    wait_counters: {vmcnt: 63}
    capabilities:
      HasAddLshl: true
      HasLshlOr: true
      HasSMulHi: true
      HasExplicitVectorCO: true
      HasExplicitVectorRevCO: true
      HasGlobalOffset: true
      v_add3_u32: true
      v_pk_fma_f16: true
    instructions:
      global_load_ubyte: {wait_count: 1, wait_queues: [load], max_offset: 4095}
      global_load_ushort: {wait_count: 1, wait_queues: [load], max_offset: 4095}
      global_load_dword: {wait_count: 1, wait_queues: [load], max_offset: 4095}
      global_load_dwordx2: {wait_count: 1, wait_queues: [load], max_offset: 4095}
      global_load_dwordx3: {wait_count: 1, wait_queues: [load], max_offset: 4095}
      global_load_dwordx4: {wait_count: 1, wait_queues: [load], max_offset: 4095}
      global_store_byte: {wait_count: 1, wait_queues: [store], max_offset: 4095}
      global_store_short: {wait_count: 1, wait_queues: [store], max_offset: 4095}
      global_store_dword: {wait_count: 1, wait_queues: [store], max_offset: 4095}
      global_store_dwordx2: {wait_count: 1, wait_queues: [store], max_offset: 4095}
      global_store_dwordx3: {wait_count: 1, wait_queues: [store], max_offset: 4095}
      global_store_dwordx4: {wait_count: 1, wait_queues: [store], max_offset: 4095}
