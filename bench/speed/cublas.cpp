#include "nvidia.hpp"
#include "support/fail.hpp"

#include <cublasLt.h>

namespace kiln::bench {
namespace {

void Check(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS)
    Fail(Status::DeviceFailed, "cuBLASLt: {}", cublasLtGetStatusString(status));
}

bool IsRowMajor(const Tensor& matrix) { return matrix.strides[2] == 1; }

/// cuBLAS is column-major, so it sees a row-major matrix as its transpose.
std::shared_ptr<cublasLtMatrixLayoutOpaque_t> LayoutOf(const Tensor& matrix) {
  const cudaDataType type = matrix.type == DataType::F16    ? CUDA_R_16F
                            : matrix.type == DataType::Bf16 ? CUDA_R_16BF
                                                            : CUDA_R_32F;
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
  if (problem.epilogue != Epilogue() || !IsRowMajor(gemm.c) || gemm.a.type == DataType::I8)
    return {};
  static auto* const library = [] {
    cublasLtHandle_t made = nullptr;
    Check(cublasLtCreate(&made));
    return made;
  }();
  cublasLtMatmulDesc_t made = nullptr;
  Check(cublasLtMatmulDescCreate(
      &made, problem.allows_tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F, CUDA_R_32F));
  const std::shared_ptr<cublasLtMatmulDescOpaque_t> product(made, cublasLtMatmulDescDestroy);
  for (const auto& [name, matrix] : {std::pair(CUBLASLT_MATMUL_DESC_TRANSA, &gemm.b),
                                     std::pair(CUBLASLT_MATMUL_DESC_TRANSB, &gemm.a)}) {
    const cublasOperation_t operation = IsRowMajor(*matrix) ? CUBLAS_OP_N : CUBLAS_OP_T;
    Check(cublasLtMatmulDescSetAttribute(made, name, &operation, sizeof operation));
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
    calls.emplace_back([=](const Operands& operands) {
      const float one = 1;
      const float zero = 0;
      const auto& [left, right, result] = operands.tensors;
      Check(cublasLtMatmul(library, product.get(), &one, right, b.get(), left, a.get(), &zero,
                           result, c.get(), result, c.get(), &each.algo, operands.workspace,
                           each.workspaceSize, stream));
    });
  }
  return calls;
}

}  // namespace kiln::bench
