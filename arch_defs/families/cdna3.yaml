# What CDNA 3 and CDNA 4 share. Their 8-bit floats differ.
families:
  cdna3:
    extends: cdna
    compute_unit: {waves_per_simd: 8}
    registers: {vgprs_per_simd: 512, vgpr_granule: 8}
    capabilities:
      ArchAccUnifiedRegs: true
      HasAccCD: true
      HasAccumOffset: true
      PackedWorkitemIDs: true
      HasMFMA_f64: true
      HasMFMA_bf16_32x32x4_1k: true
      HasMFMA_bf16_32x32x8_1k: true
      HasMFMA_bf16_16x16x16_1k: true
      HasAtomicPackedAddBf16: true
      HasXCC: true
      v_mov_b64: true
      DefaultRemapXCCValue: 8
      UnalignedVGPRs: false
      v_mac_f32: false
    matrix_instructions:
      v_mfma_f64_16x16x4_f64: {kind: mfma, m: 16, n: 16, k: 4, a: f64, b: f64, accumulator: f64}
      v_mfma_f32_32x32x2_f32: {kind: mfma, m: 32, n: 32, k: 2, a: f32, b: f32, accumulator: f32}
      v_mfma_f32_16x16x4_f32: {kind: mfma, m: 16, n: 16, k: 4, a: f32, b: f32, accumulator: f32}
      v_mfma_f32_32x32x8_f16: {kind: mfma, m: 32, n: 32, k: 8, a: f16, b: f16, accumulator: f32}
      v_mfma_f32_16x16x16_f16: {kind: mfma, m: 16, n: 16, k: 16, a: f16, b: f16, accumulator: f32}
      v_mfma_f32_32x32x8_bf16: {kind: mfma, m: 32, n: 32, k: 8, a: bf16, b: bf16, accumulator: f32}
      v_mfma_f32_16x16x16_bf16:
        {kind: mfma, m: 16, n: 16, k: 16, a: bf16, b: bf16, accumulator: f32}
      v_mfma_i32_32x32x16_i8: {kind: mfma, m: 32, n: 32, k: 16, a: i8, b: i8, accumulator: i32}
      v_mfma_i32_16x16x32_i8: {kind: mfma, m: 16, n: 16, k: 32, a: i8, b: i8, accumulator: i32}
