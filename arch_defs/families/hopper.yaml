# What Hopper adds and later GPUs keep.
families:
  hopper:
    extends: ada
    limits: {groups_per_cluster: 8}
    capabilities:
      HasTMA: true
      HasClusters: true
      HasDependentLaunch: true
      HasStoreMatrix: true
      HasAtomicPackedAddBf16: true
    matrix_instructions:
      mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64:
        {kind: mma, m: 16, n: 8, k: 4, a: f64, b: f64, accumulator: f64}
      mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64:
        {kind: mma, m: 16, n: 8, k: 8, a: f64, b: f64, accumulator: f64}
      mma.sync.aligned.m16n8k16.row.col.f64.f64.f64.f64:
        {kind: mma, m: 16, n: 8, k: 16, a: f64, b: f64, accumulator: f64}
