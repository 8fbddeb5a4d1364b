# Every RDNA GPU. The compute unit is a WGP, which is two CUs.
families:
  rdna:
    extends: amdgpu
    wave_sizes: [32, 64]
    compute_unit:
      hardware_units: 2
      simds: 4
      waves_per_simd: 16
      max_groups: 32
      lds_bytes: 131072
      lds_granule_bytes: 1024
      lds_banks: 32
    registers:
      vgprs_per_simd: 1024
      vgpr_granule: 16
      max_vgprs: 256
      max_sgprs: 106
    capabilities:
      HasAddLshl: true
      HasLshlOr: true
      HasSMulHi: true
      HasExplicitVectorCO: true
      HasExplicitVectorRevCO: true
      HasGlobalOffset: true
      v_add3_u32: true
      v_pk_fma_f16: true
      HasExplicitNC: true
      HasExplicitVectorCOCI: true
      HasExplicitVectorRevCOCI: true
      HasExplicitVectorRevNC: true
      HasBufferOutOfBoundsCheckOption: true
      SeparateVscnt: true
      UnalignedVGPRs: true
      v_fmac_f16: true
      v_fmac_f32: true
      v_fma_mix_f32: true
      v_pk_fmac_f16: true
