# RDNA 1.
families:
  rdna1:
    extends: gfx10
    supports_xnack: true
    compute_unit: {waves_per_simd: 20, lds_granule_bytes: 512}
    registers: {vgpr_granule: 8}
    capabilities:
      v_mac_f32: true
