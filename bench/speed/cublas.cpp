#include "nvidia.hpp"
#include "problem/float8.hpp"
#include "support/fail.hpp"

#include <cublasLt.h>

#include <bit>

namespace kiln::bench {
namespace {

void Check(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS)
    Fail(Status::DeviceFailed, "cuBLASLt: {}", cublasLtGetStatusString(status));
}

bool IsRowMajor(const Tensor& matrix) { return matrix.strides[2] == 1; }

/// cuBLAS is column-major, so it sees a row-major matrix as its transpose.
std::shared_ptr<cublasLtMatrixLayoutOpaque_t> LayoutOf(const Tensor& matrix) {
  // In the order of DataType.
  constexpr std::array kTypes{CUDA_R_32F, CUDA_R_16F,     CUDA_R_16BF,   CUDA_R_8I,
                              CUDA_R_32I, CUDA_R_8F_E4M3, CUDA_R_8F_E5M2};
  const cudaDataType type = kTypes.at(static_cast<int>(matrix.type));
  const int dense = IsRowMajor(matrix) ? 2 : 1;
  cublasLtMatrixLayout_t layout = nullptr;
  Check(cublasLtMatrixLayoutCreate(&layout, type, matrix.dims[dense], matrix.dims[3 - dense],
                                   matrix.strides[3 - dense]));
  const auto count = static_cast<std::int32_t>(matrix.dims[0]);
  Check(cublasLtMatrixLayoutSetAttribute(layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, &count,
                                         sizeof count));
  Check(cublasLtMatrixLayoutSetAttribute(layout, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET,
                                         matrix.strides.data(), sizeof(std::int64_t)));
  return {layout, cublasLtMatrixLayoutDestroy};
}

}  // namespace

// It computes the transposes' product, b times a.
std::vector<Call> ProposeCublas(const Problem& problem, cudaStream_t stream) {
  const auto& gemm = std::get<Gemm>(problem.operation);
  const bool is_fused = problem.epilogue == kBiasAndGelu;
  const bool is_integer = gemm.c.type == DataType::I32;
  if ((!is_fused && problem.epilogue != Epilogue()) || !IsRowMajor(gemm.c) ||
      (gemm.a.type == DataType::I8 && !is_integer) || IsFnuz(gemm.a.type) ||
      BytesOf(gemm.c.type) == 1)
    return {};
  static auto* const library = [] {
    cublasLtHandle_t made = nullptr;
    Check(cublasLtCreate(&made));
    return made;
  }();
  cublasLtMatmulDesc_t made = nullptr;
  const cublasComputeType_t compute = is_integer            ? CUBLAS_COMPUTE_32I
                                      : problem.allows_tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32
                                                            : CUBLAS_COMPUTE_32F;
  Check(cublasLtMatmulDescCreate(&made, compute, is_integer ? CUDA_R_32I : CUDA_R_32F));
  const std::shared_ptr<cublasLtMatmulDescOpaque_t> product(made, cublasLtMatmulDescDestroy);
  for (const auto& [name, matrix] : {std::pair(CUBLASLT_MATMUL_DESC_TRANSA, &gemm.b),
                                     std::pair(CUBLASLT_MATMUL_DESC_TRANSB, &gemm.a)}) {
    const cublasOperation_t operation = IsRowMajor(*matrix) ? CUBLAS_OP_N : CUBLAS_OP_T;
    Check(cublasLtMatmulDescSetAttribute(made, name, &operation, sizeof operation));
  }
  if (is_fused) {
    const cublasLtEpilogue_t epilogue = CUBLASLT_EPILOGUE_GELU_BIAS;
    Check(cublasLtMatmulDescSetAttribute(made, CUBLASLT_MATMUL_DESC_EPILOGUE, &epilogue,
                                         sizeof epilogue));
  }
  const auto a = LayoutOf(gemm.a);
  const auto b = LayoutOf(gemm.b);
  const auto c = LayoutOf(gemm.c);

  cublasLtMatmulPreferenceOpaque_t preference{};
  Check(cublasLtMatmulPreferenceInit(&preference));
  Check(cublasLtMatmulPreferenceSetAttribute(&preference, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES,
                                             &kPeerWorkspaceBytes, sizeof kPeerWorkspaceBytes));
  constexpr int kMostAlgorithms = 16;
  std::vector<cublasLtMatmulHeuristicResult_t> found(kMostAlgorithms);
  int count = 0;
  Check(cublasLtMatmulAlgoGetHeuristic(library, made, b.get(), a.get(), c.get(), c.get(),
                                       &preference, kMostAlgorithms, found.data(), &count));
  found.resize(count);

  std::vector<Call> calls;
  calls.reserve(found.size());
  for (const auto& each : found) {
    calls.emplace_back([=](const Addresses& operands) {
      const std::int32_t one = is_integer ? 1 : std::bit_cast<std::int32_t>(1.0F);
      const std::int32_t zero = 0;
      const void* const bias = operands[Operand::Bias];
      if (is_fused) {
        Check(cublasLtMatmulDescSetAttribute(product.get(), CUBLASLT_MATMUL_DESC_BIAS_POINTER,
                                             static_cast<const void*>(&bias), sizeof bias));
      }
      void* const result = operands[Operand::C];
      Check(cublasLtMatmul(library, product.get(), &one, operands[Operand::B], b.get(),
                           operands[Operand::A], a.get(), &zero, result, c.get(), result, c.get(),
                           &each.algo, operands[Operand::Workspace], each.workspaceSize, stream));
    });
  }
  return calls;
}

}  // namespace kiln::bench
