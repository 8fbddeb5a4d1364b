constexpr int kBase = 21;
