#include "amd.hpp"
#include "support/fail.hpp"

#include <hipblaslt/hipblaslt.h>

#include <bit>
#include <map>

namespace kiln::bench {
namespace {

struct Hipblaslt {
  static void Check(hipblasStatus_t status) {
    if (status != HIPBLAS_STATUS_SUCCESS)
      Fail(Status::DeviceFailed, "hipBLASLt: status {}", static_cast<int>(status));
  }

  SharedLibrary library =
      OpenRocmLibrary(fmt::format("libhipblaslt.so.{}", HIPBLASLT_VERSION_MAJOR));
  KILN_PEER_FUNCTION(hipblasLtCreate);
  KILN_PEER_FUNCTION(hipblasLtDestroy);
  KILN_PEER_FUNCTION(hipblasLtGetVersion);
  KILN_PEER_FUNCTION(hipblasLtMatmul);
  KILN_PEER_FUNCTION(hipblasLtMatmulAlgoGetHeuristic);
  KILN_PEER_FUNCTION(hipblasLtMatmulDescCreate);
  KILN_PEER_FUNCTION(hipblasLtMatmulDescDestroy);
  KILN_PEER_FUNCTION(hipblasLtMatmulDescSetAttribute);
  KILN_PEER_FUNCTION(hipblasLtMatmulPreferenceCreate);
  KILN_PEER_FUNCTION(hipblasLtMatmulPreferenceDestroy);
  KILN_PEER_FUNCTION(hipblasLtMatmulPreferenceSetAttribute);
  KILN_PEER_FUNCTION(hipblasLtMatrixLayoutCreate);
  KILN_PEER_FUNCTION(hipblasLtMatrixLayoutDestroy);
  KILN_PEER_FUNCTION(hipblasLtMatrixLayoutSetAttribute);
};

const Hipblaslt& Lt() {
  static const Hipblaslt functions;
  return functions;
}

bool HasDenseRows(const Tensor& matrix) { return matrix.strides[2] == 1; }

hipDataType HipTypeOf(DataType type) {
  using enum DataType;
  // Older headers lack OCP's two, HIP_R_8F_E4M3 and HIP_R_8F_E5M2.
  static const std::map<DataType, int> kTypes{{F32, HIP_R_32F},
                                              {F16, HIP_R_16F},
                                              {Bf16, HIP_R_16BF},
                                              {I8, HIP_R_8I},
                                              {I32, HIP_R_32I},
                                              {Fp8, 28},
                                              {Bf8, 29},
                                              {Fp8Fnuz, HIP_R_8F_E4M3_FNUZ},
                                              {Bf8Fnuz, HIP_R_8F_E5M2_FNUZ}};
  return static_cast<hipDataType>(kTypes.at(type));
}

/// hipBLASLt is column-major, so it sees a row-major matrix as its transpose.
std::shared_ptr<hipblasLtMatrixLayoutOpaque_t> DescribeMatrix(const Tensor& matrix) {
  const int dense = HasDenseRows(matrix) ? 2 : 1;
  if (matrix.strides[dense] != 1) Fail(Status::Unsupported, "hipBLASLt takes no such strides");
  hipblasLtMatrixLayout_t made = nullptr;
  Hipblaslt::Check(Lt().hipblasLtMatrixLayoutCreate(&made, HipTypeOf(matrix.type),
                                                    matrix.dims[dense], matrix.dims[3 - dense],
                                                    matrix.strides[3 - dense]));
  std::shared_ptr<hipblasLtMatrixLayoutOpaque_t> layout(made, Lt().hipblasLtMatrixLayoutDestroy);
  const auto set = [&](hipblasLtMatrixLayoutAttribute_t name, auto value) {
    Hipblaslt::Check(Lt().hipblasLtMatrixLayoutSetAttribute(made, name, &value, sizeof value));
  };
  set(HIPBLASLT_MATRIX_LAYOUT_BATCH_COUNT, static_cast<std::int32_t>(matrix.dims[0]));
  set(HIPBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, matrix.strides[0]);
  return layout;
}

hipblasLtEpilogue_t FusedFormOf(const Epilogue& epilogue) {
  const bool has_bias = epilogue.has_bias;
  if (epilogue.activation == Activation())
    return has_bias ? HIPBLASLT_EPILOGUE_BIAS : HIPBLASLT_EPILOGUE_DEFAULT;
  if (epilogue.activation == kBiasAndRelu.activation)
    return has_bias ? HIPBLASLT_EPILOGUE_RELU_BIAS : HIPBLASLT_EPILOGUE_RELU;
  if (epilogue.activation == kBiasAndGelu.activation)
    return has_bias ? HIPBLASLT_EPILOGUE_GELU_BIAS : HIPBLASLT_EPILOGUE_GELU;
  Fail(Status::Unsupported, "only ReLU and GELU are compared with hipBLASLt");
}

template <typename Value>
void SetAttribute(hipblasLtMatmulDesc_t product, hipblasLtMatmulDescAttributes_t name,
                  Value value) {
  Hipblaslt::Check(Lt().hipblasLtMatmulDescSetAttribute(product, name, &value, sizeof value));
}

/// Of the transposes, b times a.
std::shared_ptr<hipblasLtMatmulDescOpaque_t> DescribeProduct(const Problem& problem) {
  const auto& gemm = std::get<Gemm>(problem.operation);
  const bool is_tf32 = problem.allows_tf32 && gemm.a.type == DataType::F32;
  const DataType sum = AccumulatorOf(gemm.a.type);
  const hipblasComputeType_t compute = sum == DataType::I32 ? HIPBLAS_COMPUTE_32I
                                       : is_tf32            ? HIPBLAS_COMPUTE_32F_FAST_TF32
                                                            : HIPBLAS_COMPUTE_32F;
  hipblasLtMatmulDesc_t made = nullptr;
  Hipblaslt::Check(Lt().hipblasLtMatmulDescCreate(&made, compute, HipTypeOf(sum)));
  std::shared_ptr<hipblasLtMatmulDescOpaque_t> product(made, Lt().hipblasLtMatmulDescDestroy);
  SetAttribute(made, HIPBLASLT_MATMUL_DESC_TRANSA,
               HasDenseRows(gemm.b) ? HIPBLAS_OP_N : HIPBLAS_OP_T);
  SetAttribute(made, HIPBLASLT_MATMUL_DESC_TRANSB,
               HasDenseRows(gemm.a) ? HIPBLAS_OP_N : HIPBLAS_OP_T);
  SetAttribute(made, HIPBLASLT_MATMUL_DESC_EPILOGUE, FusedFormOf(problem.epilogue));
  if (problem.epilogue.has_bias)
    SetAttribute(made, HIPBLASLT_MATMUL_DESC_BIAS_DATA_TYPE, HipTypeOf(gemm.c.type));
  return product;
}

std::vector<Call> ProposeHipblaslt(const std::shared_ptr<void>& library, const Problem& problem,
                                   hipStream_t stream) {
  const auto& gemm = std::get<Gemm>(problem.operation);
  if (!HasDenseRows(gemm.c)) return {};
  // Alpha and beta have the type of the sums.
  const std::uint32_t one = gemm.a.type == DataType::I8 ? 1 : std::bit_cast<std::uint32_t>(1.0F);
  const auto product = DescribeProduct(problem);
  const auto a = DescribeMatrix(gemm.a);
  const auto b = DescribeMatrix(gemm.b);
  const auto c = DescribeMatrix(gemm.c);

  hipblasLtMatmulPreference_t made = nullptr;
  Hipblaslt::Check(Lt().hipblasLtMatmulPreferenceCreate(&made));
  const std::shared_ptr<void> preference(made, Lt().hipblasLtMatmulPreferenceDestroy);
  // In 32 bits, the whole workspace's size would be zero.
  static constexpr std::uint64_t kWorkspaceBytes = kPeerWorkspaceBytes / 2;
  Hipblaslt::Check(Lt().hipblasLtMatmulPreferenceSetAttribute(
      made, HIPBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, &kWorkspaceBytes, sizeof kWorkspaceBytes));
  constexpr int kMostAlgorithms = 128;
  std::vector<hipblasLtMatmulHeuristicResult_t> found(kMostAlgorithms);
  int count = 0;
  Hipblaslt::Check(Lt().hipblasLtMatmulAlgoGetHeuristic(library.get(), product.get(), b.get(),
                                                        a.get(), c.get(), c.get(), made,
                                                        kMostAlgorithms, found.data(), &count));
  found.resize(count);

  std::vector<Call> calls;
  calls.reserve(found.size());
  for (const auto& each : found) {
    calls.emplace_back([=, epilogue = problem.epilogue](const Addresses& operands) {
      const std::uint32_t beta = epilogue.has_residual ? one : 0;
      if (epilogue.has_bias)
        SetAttribute(product.get(), HIPBLASLT_MATMUL_DESC_BIAS_POINTER, operands[Operand::Bias]);
      Hipblaslt::Check(Lt().hipblasLtMatmul(
          library.get(), product.get(), &one, operands[Operand::B], b.get(), operands[Operand::A],
          a.get(), &beta, operands[epilogue.has_residual ? Operand::Residual : Operand::C], c.get(),
          operands[Operand::C], c.get(), &each.algo, operands[Operand::Workspace], kWorkspaceBytes,
          stream));
    });
  }
  return calls;
}

}  // namespace

AmdLibrary OpenHipblaslt(Stream stream) {
  hipblasLtHandle_t made = nullptr;
  Hipblaslt::Check(Lt().hipblasLtCreate(&made));
  const std::shared_ptr<void> library(made, Lt().hipblasLtDestroy);
  int version = 0;
  Hipblaslt::Check(Lt().hipblasLtGetVersion(made, &version));
  return {
      fmt::format("{}.{}.{}", version / 100000, version / 100 % 1000, version % 100),
      [=](const Problem& problem, void*) { return ProposeHipblaslt(library, problem, stream); }};
}

}  // namespace kiln::bench
