constexpr int kOffset = 1;
