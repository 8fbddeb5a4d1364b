struct Large {
  int values[COUNT];
};

extern "C" __global__ void ends(int* out, Large large) {
  out[0] = large.values[0];
  out[1] = large.values[COUNT - 1];
}
