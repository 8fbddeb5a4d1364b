// half and half2 on NVIDIA GPUs are the toolkit's own, which is what CUB expects.
#pragma once

#include <cuda_fp16.h>
