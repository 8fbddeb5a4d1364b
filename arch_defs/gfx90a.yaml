architectures:
  gfx90a:
    extends: cdna1
    description: CDNA 2 (MI210, MI250, MI250X)
    elf_machine: 0x3f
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
      UnalignedVGPRs: false
    matrix_instructions:
      v_mfma_f32_32x32x8bf16_1k:
        {kind: mfma, m: 32, n: 32, k: 8, a: bf16, b: bf16, accumulator: f32}
      v_mfma_f32_16x16x16bf16_1k:
        {kind: mfma, m: 16, n: 16, k: 16, a: bf16, b: bf16, accumulator: f32}
      v_mfma_f64_16x16x4f64: {kind: mfma, m: 16, n: 16, k: 4, a: f64, b: f64, accumulator: f64}
