architectures:
  host:
    description: The CPU, which runs kernels without a GPU
    backend: host
    wave_sizes: [32]
    limits:
      threads_per_group: 1024
      lds_bytes: 65536
      kernel_argument_bytes: 4096
