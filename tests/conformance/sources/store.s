// Stores VALUE through its one argument. UNIFIED_REGISTERS and WAVE32 describe the target.
.include "store_value.inc"

.text
.globl store
.p2align 8
.type store,@function
store:
  s_load_dwordx2 s[0:1], s[0:1], 0
  v_mov_b32 v0, 0
  LOAD_VALUE v1
  s_waitcnt lgkmcnt(0)
  global_store_dword v0, v1, s[0:1]
  s_endpgm

.rodata
.p2align 6
.macro DESCRIBE extra:vararg
.amdhsa_kernel store
  .amdhsa_user_sgpr_kernarg_segment_ptr 1
  .amdhsa_kernarg_size 8
  .amdhsa_next_free_vgpr 4
  .amdhsa_next_free_sgpr 8
  \extra
.end_amdhsa_kernel
.endm

.if UNIFIED_REGISTERS
  DESCRIBE .amdhsa_accum_offset 4
.elseif WAVE32
  DESCRIBE .amdhsa_wavefront_size32 1
.else
  DESCRIBE
.endif

.amdgpu_metadata
amdhsa.version: [1, 1]
amdhsa.kernels:
  - .name: store
    .symbol: store.kd
    .kernarg_segment_size: 8
    .kernarg_segment_align: 8
    .group_segment_fixed_size: 0
    .private_segment_fixed_size: 0
    .wavefront_size: 64
    .sgpr_count: 8
    .vgpr_count: 4
    .max_flat_workgroup_size: 64
    .args:
      - {.size: 8, .offset: 0, .value_kind: global_buffer, .address_space: global}
.end_amdgpu_metadata
