# CDNA 1, whose matrix instructions CDNA 2 keeps.
families:
  cdna1:
    extends: cdna
    capabilities:
      HasMFMA_bf16_32x32x4: true
      HasMFMA_bf16_16x16x8: true
    matrix_instructions:
      v_mfma_f32_32x32x2f32: {kind: mfma, m: 32, n: 32, k: 2, a: f32, b: f32, accumulator: f32}
      v_mfma_f32_16x16x4f32: {kind: mfma, m: 16, n: 16, k: 4, a: f32, b: f32, accumulator: f32}
      v_mfma_f32_32x32x8f16: {kind: mfma, m: 32, n: 32, k: 8, a: f16, b: f16, accumulator: f32}
      v_mfma_f32_16x16x16f16: {kind: mfma, m: 16, n: 16, k: 16, a: f16, b: f16, accumulator: f32}
      v_mfma_f32_32x32x4bf16: {kind: mfma, m: 32, n: 32, k: 4, a: bf16, b: bf16, accumulator: f32}
      v_mfma_f32_16x16x8bf16: {kind: mfma, m: 16, n: 16, k: 8, a: bf16, b: bf16, accumulator: f32}
      v_mfma_i32_32x32x8i8: {kind: mfma, m: 32, n: 32, k: 8, a: i8, b: i8, accumulator: i32}
      v_mfma_i32_16x16x16i8: {kind: mfma, m: 16, n: 16, k: 16, a: i8, b: i8, accumulator: i32}
