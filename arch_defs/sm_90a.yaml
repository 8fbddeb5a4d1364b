architectures:
  sm_90a:
    extends: sm_90
    description: sm_90, with the instructions that only it has
    capabilities:
      HasSetMaxRegisters: true
    matrix_instructions:
      wgmma.mma_async.sync.aligned.m64n256k8.f32.tf32.tf32:
        {kind: wgmma, m: 64, n: 256, k: 8, a: tf32, b: tf32, accumulator: f32, n_step: 8}
      wgmma.mma_async.sync.aligned.m64n256k16.f32.f16.f16:
        {kind: wgmma, m: 64, n: 256, k: 16, a: f16, b: f16, accumulator: f32, n_step: 8}
      wgmma.mma_async.sync.aligned.m64n256k16.f16.f16.f16:
        {kind: wgmma, m: 64, n: 256, k: 16, a: f16, b: f16, accumulator: f16, n_step: 8}
      wgmma.mma_async.sync.aligned.m64n256k16.f32.bf16.bf16:
        {kind: wgmma, m: 64, n: 256, k: 16, a: bf16, b: bf16, accumulator: f32, n_step: 8}
      wgmma.mma_async.sync.aligned.m64n256k32.s32.s8.s8:
        {kind: wgmma, m: 64, n: 256, k: 32, a: i8, b: i8, accumulator: i32, n_step: 16}
      wgmma.mma_async.sync.aligned.m64n256k32.f32.e4m3.e4m3:
        {kind: wgmma, m: 64, n: 256, k: 32, a: fp8, b: fp8, accumulator: f32, n_step: 8}
      wgmma.mma_async.sync.aligned.m64n256k32.f32.e4m3.e5m2:
        {kind: wgmma, m: 64, n: 256, k: 32, a: fp8, b: bf8, accumulator: f32, n_step: 8}
      wgmma.mma_async.sync.aligned.m64n256k32.f32.e5m2.e4m3:
        {kind: wgmma, m: 64, n: 256, k: 32, a: bf8, b: fp8, accumulator: f32, n_step: 8}
      wgmma.mma_async.sync.aligned.m64n256k32.f32.e5m2.e5m2:
        {kind: wgmma, m: 64, n: 256, k: 32, a: bf8, b: bf8, accumulator: f32, n_step: 8}
