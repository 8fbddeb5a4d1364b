// The few tilings among which a layer's default is chosen. Each list but the last is the one that
// loses least on the fitted networks' layers of its kind: see "Defaults" in docs/performance.md.
// Short and long are said of k, and narrow and wide of the side that is compiled in.

#include "plan/warp_specialized/outline.hpp"

namespace kiln {

using enum Outline::Option;

Outlines OutlinesForBatchedGemm() {
  static constexpr Outline kAll[]{{64, 128, PingPong | ClusterN},
                                  {256, 96},
                                  {128, 64, PingPong | ClusterN | ClusterM},
                                  {96, 64, PingPong | ClusterN},
                                  {128, 256, ClusterN},
                                  {96, 256, ClusterN},
                                  {64, 192, ClusterN | ClusterM},
                                  {32, 128, PingPong},
                                  {160, 192, ClusterN | ClusterM},
                                  {64, 64, PingPong},
                                  {64, 96, PingPong | ClusterN | ClusterM},
                                  {96, 128, PingPong | ClusterN | ClusterM},
                                  {128, 256, ClusterM}};
  return kAll;
}

Outlines OutlinesForGemm(std::int64_t n, std::int64_t bytes_of_k) {
  static constexpr Outline kShortNarrow[]{{128, 64, PingPong | Resident},
                                          {64, 192, PingPong | Resident | ClusterN | ClusterM},
                                          {128, 64, PingPong},
                                          {128, 64},
                                          {96, 128, PingPong | ClusterN},
                                          {128, 128, PingPong | Resident | ClusterN},
                                          {128, 64, ClusterM},
                                          {128, 96, PingPong | Resident | ClusterN | ClusterM},
                                          {32, 64, ClusterM},
                                          {64, 64},
                                          {64, 128, PingPong | ClusterN | ClusterM},
                                          {96, 128, PingPong | Resident},
                                          {160, 64, PingPong | ClusterN}};
  static constexpr Outline kShortWide[]{{128, 128, PingPong | ClusterM},
                                        {64, 128, PingPong | Resident},
                                        {64, 192, PingPong | Resident},
                                        {16, 128, PingPong | ClusterM},
                                        {64, 256, PingPong | Resident},
                                        {128, 64, PingPong},
                                        {64, 128},
                                        {32, 128, PingPong},
                                        {64, 192, ClusterM},
                                        {96, 128, PingPong | Resident | ClusterN},
                                        {64, 128, ClusterM},
                                        {64, 224, PingPong | Resident},
                                        {64, 128, PingPong | ClusterN | ClusterM}};
  static constexpr Outline kMediumNarrow[]{{128, 64, PingPong},
                                           {16, 128, SplitK | ClusterM},
                                           {128, 128, PingPong},
                                           {64, 64, PingPong},
                                           {96, 128, PingPong | ClusterN},
                                           {32, 64, ClusterM},
                                           {128, 192, ClusterN | ClusterM},
                                           {64, 128, SplitK},
                                           {64, 128, PingPong},
                                           {32, 128, SplitK | ClusterM},
                                           {160, 128, ClusterN},
                                           {256, 128, ClusterN},
                                           {224, 128, ClusterN}};
  static constexpr Outline kMediumWide[]{{64, 192, ClusterM},          {32, 128, PingPong},
                                         {128, 256, ClusterM},         {64, 128},
                                         {128, 128, PingPong},         {96, 128, PingPong},
                                         {224, 128, ClusterN},         {224, 64, ClusterM},
                                         {160, 128, ClusterN},         {192, 128, ClusterN},
                                         {16, 192, SplitK | ClusterM}, {96, 128, SplitK | ClusterN},
                                         {64, 64, PingPong | ClusterM}};
  static constexpr Outline kLongNarrow[]{{128, 64, PingPong},
                                         {128, 256, ClusterM},
                                         {96, 64, SplitK | ClusterN},
                                         {32, 64, SplitK},
                                         {192, 128, SplitK | ClusterM},
                                         {192, 128},
                                         {128, 128, SplitK | ClusterN | ClusterM},
                                         {128, 256, SplitK | ClusterM},
                                         {64, 64, SplitK | ClusterN},
                                         {128, 128, PingPong},
                                         {128, 64, SplitK | ClusterN},
                                         {160, 128, SplitK | ClusterN | ClusterM},
                                         {96, 128, SplitK | ClusterM}};
  static constexpr Outline kLongWide[]{{64, 128, PingPong},
                                       {128, 256, SplitK | ClusterM},
                                       {96, 128, SplitK},
                                       {16, 256, SplitK | ClusterM},
                                       {64, 256, PingPong | ClusterM},
                                       {128, 192, ClusterM},
                                       {64, 192, SplitK | ClusterM},
                                       {96, 256, ClusterM},
                                       {160, 192, SplitK | ClusterN},
                                       {16, 192, ClusterM},
                                       {128, 256, ClusterN | ClusterM},
                                       {96, 192},
                                       {96, 256, SplitK | ClusterM}};
  const bool is_wide = n > 2048;
  if (bytes_of_k <= 1024) return is_wide ? Outlines(kShortWide) : kShortNarrow;
  if (bytes_of_k <= 8192) return is_wide ? Outlines(kMediumWide) : kMediumNarrow;
  return is_wide ? Outlines(kLongWide) : kLongNarrow;
}

Outlines OutlinesForChannelsLast(std::int64_t channels, std::int64_t bytes_of_k) {
  static constexpr Outline kShortNarrow[]{{192, 64, PingPong | Resident | ClusterN},
                                          {128, 64, PingPong | ClusterN | ClusterM},
                                          {256, 64, PingPong | Halo | Resident | ClusterN},
                                          {64, 16, Halo | Resident | ClusterN | ClusterM},
                                          {128, 96, ClusterN | ClusterM},
                                          {192, 64, ClusterN | ClusterM},
                                          {64, 96, ClusterM}};
  static constexpr Outline kShortWide[]{{128, 64, PingPong | Resident | ClusterN},
                                        {160, 64, ClusterN | ClusterM},
                                        {64, 96},
                                        {128, 128, PingPong | Resident | ClusterN},
                                        {128, 64, PingPong | ClusterN | ClusterM},
                                        {128, 64, ClusterN},
                                        {32, 64, ClusterM}};
  static constexpr Outline kMediumNarrow[]{{128, 96, PingPong | Halo | Resident | ClusterN},
                                           {256, 64, PingPong | Halo | Resident | ClusterN},
                                           {64, 32, Halo | Resident},
                                           {128, 96, PingPong | Halo | ClusterN | ClusterM},
                                           {64, 96, Halo | ClusterN | ClusterM},
                                           {192, 64, PingPong | Halo | ClusterN | ClusterM},
                                           {128, 128, PingPong | Halo}};
  static constexpr Outline kMediumWide[]{{128, 64, PingPong | Halo | ClusterN},
                                         {128, 256, Halo | ClusterM},
                                         {32, 64, Halo},
                                         {128, 128, PingPong | Halo | Resident | ClusterN},
                                         {96, 128, PingPong | Halo | ClusterN},
                                         {192, 128, ClusterN},
                                         {64, 64, PingPong | Halo}};
  static constexpr Outline kLongNarrow[]{
      {64, 128, PingPong | Halo},           {64, 128, SplitK | Halo},  {128, 128, PingPong | Halo},
      {160, 128, Halo | ClusterM},          {64, 64, PingPong | Halo}, {32, 64, SplitK | Halo},
      {192, 64, PingPong | Halo | ClusterN}};
  static constexpr Outline kLongWide[]{{128, 64, PingPong | Halo}, {160, 64, PingPong | Halo},
                                       {32, 128, SplitK | Halo},   {128, 128, PingPong},
                                       {224, 64, PingPong | Halo}, {192, 160, ClusterN},
                                       {96, 128, SplitK | Halo}};
  const bool is_wide = channels > 128;
  if (bytes_of_k <= 512) return is_wide ? Outlines(kShortWide) : kShortNarrow;
  if (bytes_of_k <= 4096) return is_wide ? Outlines(kMediumWide) : kMediumNarrow;
  return is_wide ? Outlines(kLongWide) : kLongNarrow;
}

Outlines OutlinesForChannelsFirst(std::int64_t channels, bool can_have_halo) {
  static constexpr Outline kThin[]{{256, 32, PingPong | Halo | Resident},
                                   {128, 32, PingPong | Halo | Resident},
                                   {192, 16, PingPong | Resident}};
  static constexpr Outline kNarrow[]{{64, 160, PingPong | Resident | ClusterN},
                                     {64, 32, ClusterN},
                                     {128, 160, Resident | ClusterN | ClusterM}};
  static constexpr Outline kWide[]{{64, 128, PingPong | Resident},
                                   {64, 256, PingPong | Resident | ClusterN | ClusterM},
                                   {64, 64, PingPong | Resident | ClusterN}};
  static constexpr Outline kWithHalo[]{{128, 32, PingPong | Halo | Resident},
                                       {128, 256, Resident | ClusterN},
                                       {128, 96, PingPong | Halo | Resident}};
  if (channels <= 32) return kThin;
  if (can_have_halo) return kWithHalo;
  return channels > 256 ? Outlines(kWide) : kNarrow;
}

Outlines OutlinesForLongChannelsFirst(std::int64_t channels) {
  static constexpr Outline kNarrow[]{{64, 128, PingPong | Halo | Resident},
                                     {64, 32, SplitK | Halo | ClusterN},
                                     {160, 64, Halo | ClusterN},
                                     {256, 96, Halo | ClusterN},
                                     {32, 128, Halo}};
  static constexpr Outline kWide[]{{64, 160, PingPong | Halo | ClusterN | ClusterM},
                                   {64, 160, SplitK | Halo | ClusterN | ClusterM},
                                   {128, 128, PingPong | ClusterN},
                                   {192, 64, PingPong | Halo | ClusterN | ClusterM},
                                   {64, 64, SplitK | Halo | ClusterN}};
  return channels > 128 ? Outlines(kWide) : kNarrow;
}

Outlines OutlinesForWeights(std::int64_t weights) {
  static constexpr Outline kFew[]{{128, 192, SplitK | ClusterM},
                                  {64, 16},
                                  {64, 32, SplitK | ClusterN},
                                  {64, 64, SplitK | Halo | ClusterN | ClusterM},
                                  {192, 64, SplitK | ClusterN | ClusterM},
                                  {64, 16, SplitK | Halo},
                                  {128, 160, SplitK | Halo | ClusterM}};
  static constexpr Outline kSome[]{{256, 128, SplitK | ClusterN | ClusterM},
                                   {64, 192, SplitK | Halo | ClusterM},
                                   {64, 32},
                                   {128, 224, SplitK | ClusterN | ClusterM},
                                   {64, 128, SplitK | ClusterN},
                                   {32, 192, SplitK},
                                   {128, 64, SplitK | Halo | ClusterM}};
  static constexpr Outline kMany[]{{256, 96, SplitK | ClusterM},
                                   {128, 256, SplitK | Halo | ClusterN | ClusterM},
                                   {128, 64},
                                   {128, 96, SplitK | ClusterM},
                                   {64, 192, SplitK},
                                   {128, 192, SplitK},
                                   {192, 160, SplitK}};
  if (weights <= 1 << 15) return kFew;
  return weights <= 1 << 18 ? Outlines(kSome) : kMany;
}

// No fitted network has such a layer. On an H200, large ones are up to 1.5 times as quick with a
// first tile that fetches the image for 256 filters at once.
Outlines OutlinesForDilated(bool sums_pixels) {
  static constexpr Outline kResults[]{
      {128, 256, ClusterM}, {64, 256, PingPong}, {64, 128, PingPong}, {64, 128, SplitK}};
  static constexpr Outline kWeights[]{{192, 128, SplitK | ClusterN}, {128, 64}};
  return sums_pixels ? Outlines(kWeights) : kResults;
}

}  // namespace kiln
