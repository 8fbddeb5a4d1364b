# What every AMD GPU from GFX8 on has.
families:
  amdgpu:
    backend: hip
    limits:
      threads_per_group: 1024
      lds_bytes: 65536
      kernel_argument_bytes: 4096
    capabilities:
      SupportedISA: true
      SupportedSource: true
      HasCodeObjectV4: true
      HasCodeObjectV5: true
      HasInv2PiConstant: true
      v_fma_f16: true
      v_fma_f32: true
    instructions:
      s_branch: {is_branch: true}
      s_cbranch_scc0: {is_branch: true, implicit_access: true}
      s_cbranch_scc1: {is_branch: true, implicit_access: true}
      s_cbranch_vccz: {is_branch: true, implicit_access: true}
      s_cbranch_vccnz: {is_branch: true, implicit_access: true}
      s_cbranch_execz: {is_branch: true, implicit_access: true}
      s_cbranch_execnz: {is_branch: true, implicit_access: true}
      s_setpc_b64: {is_branch: true}
      s_swappc_b64: {is_branch: true}
      s_sendmsg: {wait_count: 1, wait_queues: [send_message]}
      s_endpgm: {wait_queues: [final]}
