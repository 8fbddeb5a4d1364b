#include "base.h"

extern "C" __global__ void answer(int* out) { *out = kBase * FACTOR; }
