/* kiln for C99. docs/c-api.md is its manual, and the C++ headers say more of each name.
 *
 * The caller owns each handle, and each program, kernel, buffer, event and operation, until it
 * destroys it. Those may outlive their handle. Any number of threads may use one object at once,
 * but for destroying it. kiln keeps no pointer that it is given, except streams, callbacks and
 * their contexts. A pointer may be null only where that is said. A call that fails leaves its
 * results as they were.
 */
#ifndef KILN_KILN_H
#define KILN_KILN_H

/* NOLINTBEGIN(modernize-*, readability-identifier-naming) */
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define KILN_INT : int /* So that any number from C is a value. */
extern "C" {
#else
#define KILN_INT
#endif
#pragma GCC visibility push(default)

/* Such as "0.1.0". */
const char* kilnGetVersion(void);

/* Errors and the log */

typedef enum KILN_INT {
  KILN_SUCCESS = 0,
  KILN_INVALID_ARGUMENT = 1,
  KILN_NOT_FOUND = 2,
  KILN_UNSUPPORTED = 3,
  KILN_UNAVAILABLE = 4,
  KILN_COMPILE_FAILED = 5,
  KILN_DEVICE_FAILED = 6,
  KILN_OUT_OF_MEMORY = 7,
  KILN_IO_FAILED = 8,
  KILN_INTERNAL_ERROR = 9
} kilnStatus;

/* A static text, for any number. */
const char* kilnGetErrorString(kilnStatus status);
/* Why this thread's latest failed call failed, or else "". It lasts until the next one. */
const char* kilnGetLastErrorMessage(void);

typedef enum KILN_INT {
  KILN_LOG_OFF,
  KILN_LOG_ERROR,
  KILN_LOG_WARNING,
  KILN_LOG_INFO,
  KILN_LOG_DEBUG
} kilnLogLevel;
/* Called from any thread, possibly several at once. */
typedef void (*kilnLogCallback)(void* context, kilnLogLevel level, const char* message);

kilnStatus kilnSetLogLevel(kilnLogLevel level);
/* A null callback restores standard error. */
kilnStatus kilnSetLogCallback(kilnLogCallback callback, void* context);

/* The handle. A stream is a hipStream_t or a CUstream, and may be null. */

typedef struct kilnHandle_t* kilnHandle;
typedef enum KILN_INT { KILN_BEST_BACKEND, KILN_HIP, KILN_CUDA, KILN_HOST } kilnBackend;

/* With a stream of its own. */
kilnStatus kilnCreate(kilnHandle* handle, kilnBackend backend);
/* A stream that is not null needs its backend named. */
kilnStatus kilnCreateWithStream(kilnHandle* handle, kilnBackend backend, void* stream);

enum { KILN_HANDLE_ON_DEVICE = 1, KILN_HANDLE_WITH_STREAM = 2 };

/* All zeros give what kilnCreate does with KILN_BEST_BACKEND. */
typedef struct {
  kilnBackend backend;
  unsigned flags;
  int device;                /* With KILN_HANDLE_ON_DEVICE. */
  void* stream;              /* With KILN_HANDLE_WITH_STREAM. */
  const char* compile_flags; /* For every source program. It may be null. */
  size_t reserved[8];
} kilnHandleOptions;

kilnStatus kilnCreateWithOptions(kilnHandle* handle, const kilnHandleOptions* options);
kilnStatus kilnDestroy(kilnHandle handle);

kilnStatus kilnGetDeviceCount(kilnBackend backend, int* count);
kilnStatus kilnGetDeviceIndex(kilnHandle handle, int* index);
kilnStatus kilnGetBackend(kilnHandle handle, kilnBackend* backend);
/* The name lasts as long as the handle. */
kilnStatus kilnGetDeviceName(kilnHandle handle, const char** name);
kilnStatus kilnGetStream(kilnHandle handle, void** stream);
kilnStatus kilnSetStream(kilnHandle handle, void* stream);
/* For the calling thread. The pool's streams start at 1, and 0 returns to the handle's. */
kilnStatus kilnSetStreamFromPool(kilnHandle handle, int number);
kilnStatus kilnFinish(kilnHandle handle);
kilnStatus kilnEnableProfiling(kilnHandle handle, int enable);
kilnStatus kilnGetKernelTime(kilnHandle handle, float* milliseconds);

typedef struct {
  size_t compute_units;
  size_t wavefront_width;
  size_t local_memory_bytes;
  size_t global_memory_bytes;
  size_t max_allocation_bytes;
  size_t has_cooperative_launch;
  size_t max_cluster_size;
  size_t reserved[9];
} kilnDeviceProperties;

kilnStatus kilnGetDeviceProperties(kilnHandle handle, kilnDeviceProperties* properties);

typedef enum KILN_INT {
  KILN_TUNING_NONE = 1,
  KILN_TUNING_DB_UPDATE = 2,
  KILN_TUNING_SEARCH = 3,
  KILN_TUNING_SEARCH_DB_UPDATE = 4,
  KILN_TUNING_DB_CLEAN = 5
} kilnTuningPolicy;

kilnStatus kilnSetTuningPolicy(kilnHandle handle, kilnTuningPolicy policy);
kilnStatus kilnGetTuningPolicy(kilnHandle handle, kilnTuningPolicy* policy);

/* Memory */

typedef struct kilnBuffer_t* kilnBuffer;
typedef void* (*kilnAllocateFunction)(void* context, size_t bytes);
typedef void (*kilnFreeFunction)(void* context, void* memory);

/* Two null functions restore the default. */
kilnStatus kilnSetAllocator(kilnHandle handle, kilnAllocateFunction allocate,
                            kilnFreeFunction release, void* context);
/* Also gives the buffer's device address, which is null if it has no bytes. */
kilnStatus kilnCreateBuffer(kilnHandle handle, size_t bytes, kilnBuffer* buffer, void** address);
/* Page-locked host memory. */
kilnStatus kilnCreatePinnedBuffer(kilnHandle handle, size_t bytes, kilnBuffer* buffer,
                                  void** address);
kilnStatus kilnDestroyBuffer(kilnBuffer buffer);
kilnStatus kilnWrite(kilnHandle handle, const void* host, void* device, size_t bytes);
kilnStatus kilnRead(kilnHandle handle, void* host, const void* device, size_t bytes);
kilnStatus kilnCopy(kilnHandle handle, const void* source, void* destination, size_t bytes);
kilnStatus kilnMemset(kilnHandle handle, void* device, uint8_t value, size_t bytes);
/* These only queue their work. */
kilnStatus kilnWriteAsync(kilnHandle handle, const void* host, void* device, size_t bytes);
kilnStatus kilnReadAsync(kilnHandle handle, void* host, const void* device, size_t bytes);
kilnStatus kilnCopyAsync(kilnHandle handle, const void* source, void* destination, size_t bytes);
kilnStatus kilnMemsetAsync(kilnHandle handle, void* device, uint8_t value, size_t bytes);

/* Events */

typedef struct kilnEvent_t* kilnEvent;

kilnStatus kilnRecordEvent(kilnHandle handle, kilnEvent* event);
/* The handle's stream waits, and the caller does not. */
kilnStatus kilnWaitForEvent(kilnHandle handle, kilnEvent event);
kilnStatus kilnIsEventDone(kilnEvent event, int* is_done);
kilnStatus kilnSynchronizeEvent(kilnEvent event);
/* Waits for both. */
kilnStatus kilnGetElapsedTime(kilnEvent start, kilnEvent stop, float* milliseconds);
kilnStatus kilnGetNativeEvent(kilnEvent event, void** native);
kilnStatus kilnDestroyEvent(kilnEvent event);

/* Programs */

typedef struct kilnProgram_t* kilnProgram;

/* With a count of 0 the array may be null. */
kilnStatus kilnLoadProgram(kilnHandle handle, const char* program_name, const char* params,
                           const char* const* name_expressions, size_t count, kilnProgram* program);
/* A __device__ or __constant__ variable. `size_bytes` may be null. */
kilnStatus kilnGetGlobal(kilnProgram program, const char* name, void** address, size_t* size_bytes);
kilnStatus kilnGetNativeModule(kilnProgram program, void** native);
kilnStatus kilnDestroyProgram(kilnProgram program);

/* Kernels */

typedef struct kilnKernel_t* kilnKernel;
typedef struct {
  size_t x, y, z;
} kilnSize3;

kilnStatus kilnAddSource(kilnHandle handle, const char* name, const char* text);
/* `kernel` may be null, to register it only. */
kilnStatus kilnAddKernel(kilnHandle handle, const char* algorithm, const char* network_config,
                         const char* program_name, const char* kernel_name, kilnSize3 vld,
                         kilnSize3 vgd, const char* params, size_t cache_index, kilnKernel* kernel);
kilnStatus kilnGetKernel(kilnHandle handle, const char* algorithm, const char* network_config,
                         size_t cache_index, kilnKernel* kernel);
kilnStatus kilnHasKernel(kilnHandle handle, const char* algorithm, const char* network_config,
                         int* has_kernel);
kilnStatus kilnClearKernels(kilnHandle handle, const char* algorithm, const char* network_config);
kilnStatus kilnDestroyKernel(kilnKernel kernel);

/* From the address and size of each argument, on the stream that the handle had. With a count of 0
 * the arrays may be null. */
kilnStatus kilnLaunch(kilnKernel kernel, const void* const* values, const size_t* sizes,
                      size_t count);

typedef struct {
  kilnSize3 vld;
  kilnSize3 vgd;
  size_t dynamic_lds_bytes;
  void* stream;
} kilnLaunchConfig;

kilnStatus kilnLaunchWith(kilnKernel kernel, const kilnLaunchConfig* config,
                          const void* const* values, const size_t* sizes, size_t count);

enum { KILN_LAUNCH_COOPERATIVE = 1, KILN_LAUNCH_ZEROS_FOR_MISSING_ARGUMENTS = 2 };

/* A field that is all zeros leaves that part of a kernel as it is. */
typedef struct {
  unsigned flags;
  kilnSize3 vld;
  kilnSize3 vgd;
  kilnSize3 cluster; /* In workgroups. */
  size_t dynamic_lds_bytes;
  size_t reserved[8];
} kilnKernelOptions;

/* Makes a new kernel object, with the options checked. */
kilnStatus kilnConfigureKernel(kilnKernel kernel, const kilnKernelOptions* options,
                               kilnKernel* configured);

typedef struct {
  size_t vector_registers;
  size_t accumulator_registers;
  size_t scalar_registers;
  size_t spilled_registers;
  size_t lds_bytes;
  size_t scratch_bytes;
  size_t wave_size;
  size_t max_group_size;
  size_t reserved[8];
} kilnKernelAttributes;

typedef struct {
  size_t groups_per_cu;
  size_t waves_per_simd;
  size_t max_waves_per_simd;
  size_t reserved[5];
} kilnOccupancy;

kilnStatus kilnGetKernelAttributes(kilnKernel kernel, kilnKernelAttributes* attributes);
kilnStatus kilnGetOccupancy(kilnKernel kernel, kilnOccupancy* occupancy);
kilnStatus kilnGetBestGroupSize(kilnKernel kernel, size_t lds_bytes_per_item, size_t* group_size);
/* Makes a new program object. */
kilnStatus kilnGetKernelProgram(kilnKernel kernel, kilnProgram* program);
kilnStatus kilnGetNativeFunction(kilnKernel kernel, void** native);

/* Tensors and activations */

#define KILN_MAX_RANK 8

typedef enum KILN_INT {
  KILN_F32,
  KILN_F16,
  KILN_BF16,
  KILN_I8,
  KILN_I32,
  KILN_FP8, /* OCP's E4M3 */
  KILN_BF8, /* OCP's E5M2 */
  KILN_FP8_FNUZ,
  KILN_BF8_FNUZ,
  KILN_E8M0 /* A power of two, for block scales. */
} kilnDataType;

typedef struct {
  kilnDataType type;
  int rank;
  int64_t dims[KILN_MAX_RANK];
  int64_t strides[KILN_MAX_RANK]; /* In elements. */
  int alignment_bytes;            /* 0 means 16. */
} kilnTensor;

/* `dl_tensor` points to a DLTensor. */
kilnStatus kilnTensorFromDLPack(const void* dl_tensor, kilnTensor* tensor, void** address);

typedef enum KILN_INT {
  KILN_ACTIVATION_IDENTITY,
  KILN_ACTIVATION_LOGISTIC,
  KILN_ACTIVATION_TANH,
  KILN_ACTIVATION_RELU,
  KILN_ACTIVATION_SOFT_RELU,
  KILN_ACTIVATION_ABS,
  KILN_ACTIVATION_POWER,
  KILN_ACTIVATION_CLIPPED_RELU,
  KILN_ACTIVATION_LEAKY_RELU,
  KILN_ACTIVATION_ELU,
  KILN_ACTIVATION_CLAMP,
  KILN_ACTIVATION_GELU,
  KILN_ACTIVATION_GELU_TANH,
  KILN_ACTIVATION_SILU
} kilnActivationMode;

typedef struct {
  kilnActivationMode mode;
  float alpha, beta, gamma;
} kilnActivation;

typedef enum KILN_INT {
  KILN_POINTWISE_IDENTITY,
  KILN_POINTWISE_RELU,
  KILN_POINTWISE_SIGMOID,
  KILN_POINTWISE_TANH,
  KILN_POINTWISE_ELU,
  KILN_POINTWISE_SOFTPLUS,
  KILN_POINTWISE_ABS
} kilnPointwiseMode;

/* Each attribute is null unless it is set. */
typedef struct {
  kilnPointwiseMode mode;
  const float* relu_lower_clip;
  const float* relu_upper_clip;
  const float* relu_lower_clip_slope;
  const float* elu_alpha;
  const float* softplus_beta;
} kilnPointwiseAttributes;

kilnStatus kilnToActivation(const kilnPointwiseAttributes* attributes, kilnActivation* activation);

/* Planning operations */

typedef struct kilnOperation_t* kilnOperation;

typedef enum KILN_INT { KILN_FORWARD, KILN_BACKWARD_DATA, KILN_BACKWARD_WEIGHTS } kilnDirection;

typedef struct {
  int64_t stride, dilation, pad_before, pad_after;
} kilnConvolutionAxis;

typedef struct {
  kilnDirection direction;
  kilnTensor w, x, y;
  kilnConvolutionAxis axes[3]; /* One for each of x's dims after the second. */
  int64_t groups;
} kilnConvolution;

typedef struct {
  kilnTensor a, b, c;
} kilnGemm;

#define KILN_WITH_BIAS 0x1u
#define KILN_WITH_RESIDUAL 0x2u
#define KILN_ALLOW_TF32 0x4u
#define KILN_DETERMINISTIC 0x8u
#define KILN_SEARCH 0x10u
#define KILN_NON_BLOCKING 0x20u
#define KILN_LIMIT_WORKSPACE 0x40u /* To workspace_limit. */
#define KILN_LOAD_ANY_SIZE 0x80u   /* Loads the layer's kernels for every size first. */

/* All zeros are the defaults. */
typedef struct {
  unsigned flags;
  kilnActivation activation;
  size_t workspace_limit;
  uint64_t reserved[4]; /* For later flags, and read only under those. */
} kilnProblemOptions;

kilnStatus kilnPlanConvolution(kilnHandle handle, const kilnConvolution* convolution,
                               kilnProblemOptions options, kilnOperation* operation);
kilnStatus kilnPlanGemm(kilnHandle handle, const kilnGemm* gemm, kilnProblemOptions options,
                        kilnOperation* operation);
kilnStatus kilnPlanActivationForward(kilnHandle handle, const kilnTensor* x, const kilnTensor* y,
                                     kilnActivation activation, kilnOperation* operation);
kilnStatus kilnPlanActivationBackward(kilnHandle handle, const kilnTensor* x, const kilnTensor* dy,
                                      const kilnTensor* dx, kilnActivation activation,
                                      kilnOperation* operation);
kilnStatus kilnPlanAdd(kilnHandle handle, const kilnTensor* a, const kilnTensor* b,
                       const kilnTensor* c, kilnActivation activation, kilnOperation* operation);

/* Inference takes the inverse deviation in place of the variance, training writes the mean and the
 * inverse deviation, and backward takes them. */
#define KILN_SAVED_STATISTICS 0x1u
#define KILN_RUNNING_STATISTICS 0x2u /* For training, with momentum. */

typedef struct {
  unsigned flags;
  kilnActivation activation;
  double epsilon;
  double momentum;
  uint64_t reserved[4];
} kilnBatchNormOptions;

kilnStatus kilnPlanBatchNormInference(kilnHandle handle, const kilnTensor* x, const kilnTensor* y,
                                      kilnBatchNormOptions options, kilnOperation* operation);
kilnStatus kilnPlanBatchNormTraining(kilnHandle handle, const kilnTensor* x, const kilnTensor* y,
                                     kilnBatchNormOptions options, kilnOperation* operation);
kilnStatus kilnPlanBatchNormBackward(kilnHandle handle, const kilnTensor* x, const kilnTensor* dy,
                                     const kilnTensor* dx, kilnBatchNormOptions options,
                                     kilnOperation* operation);

/* Executing operations */

typedef enum KILN_INT {
  KILN_OPERAND_X,
  KILN_OPERAND_W,
  KILN_OPERAND_Y,
  KILN_OPERAND_DX,
  KILN_OPERAND_DW,
  KILN_OPERAND_DY,
  KILN_OPERAND_A,
  KILN_OPERAND_B,
  KILN_OPERAND_C,
  KILN_OPERAND_BIAS,
  KILN_OPERAND_RESIDUAL,
  KILN_OPERAND_SCALE,
  KILN_OPERAND_DSCALE,
  KILN_OPERAND_DBIAS,
  KILN_OPERAND_MEAN,
  KILN_OPERAND_VARIANCE,
  KILN_OPERAND_INVERSE_DEVIATION,
  KILN_OPERAND_RUNNING_MEAN,
  KILN_OPERAND_RUNNING_VARIANCE,
  KILN_OPERAND_NEXT_RUNNING_MEAN,
  KILN_OPERAND_NEXT_RUNNING_VARIANCE,
  KILN_OPERAND_EPSILON,  /* Optional: a number. */
  KILN_OPERAND_MOMENTUM, /* The same. */
  KILN_OPERAND_WORKSPACE,
  /* For expressions: tensors, then numbers. */
  KILN_OPERAND_INPUT0,
  KILN_OPERAND_INPUT1,
  KILN_OPERAND_INPUT2,
  KILN_OPERAND_INPUT3,
  KILN_OPERAND_INPUT4,
  KILN_OPERAND_INPUT5,
  KILN_OPERAND_INPUT6,
  KILN_OPERAND_INPUT7,
  KILN_OPERAND_ALPHA,
  KILN_OPERAND_BETA,
  KILN_OPERAND_GAMMA,
  KILN_OPERAND_SCALAR0,
  KILN_OPERAND_SCALAR1,
  KILN_OPERAND_SCALAR2,
  KILN_OPERAND_SCALAR3,
  KILN_OPERAND_SCALAR4,
  KILN_OPERAND_SCALAR5,
  KILN_OPERAND_SCALAR6,
  KILN_OPERAND_SCALAR7,
  /* For attention. */
  KILN_OPERAND_QUERY,
  KILN_OPERAND_KEY,
  KILN_OPERAND_VALUE,
  KILN_OPERAND_DQUERY,
  KILN_OPERAND_DKEY,
  KILN_OPERAND_DVALUE,
  KILN_OPERAND_MASK,
  KILN_OPERAND_LOG_SUM_EXP,
  KILN_OPERAND_QUERY_LENGTHS,
  KILN_OPERAND_KEY_LENGTHS,
  KILN_OPERAND_SOFTMAX_SCALE, /* A number. */
  /* For a norm that adds a residual first. */
  KILN_OPERAND_SUM,
  KILN_OPERAND_DSUM,
  /* For a quantised GEMM or convolution. */
  KILN_OPERAND_A_SCALE,
  KILN_OPERAND_B_SCALE,
  KILN_OPERAND_X_SCALE,
  KILN_OPERAND_W_SCALE,
  KILN_OPERAND_A_ZERO_POINT,
  KILN_OPERAND_B_ZERO_POINT,
  KILN_OPERAND_X_ZERO_POINT,
  KILN_OPERAND_W_ZERO_POINT,
  KILN_OPERAND_AMAX
} kilnOperand;

typedef struct {
  kilnOperand operand;
  const void* address;
  double number; /* For a scalar, whose address must be null. */
} kilnBinding;

kilnStatus kilnGetWorkspaceSize(kilnOperation operation, size_t* bytes);
kilnStatus kilnIsSettled(kilnOperation operation, int* is_settled);
/* On the stream that the handle had at planning. With a count of 0 the bindings may be null. */
kilnStatus kilnExecute(kilnOperation operation, const kilnBinding* bindings, size_t count);
kilnStatus kilnExecuteOnStream(kilnOperation operation, const kilnBinding* bindings, size_t count,
                               void* stream);
kilnStatus kilnDestroyOperation(kilnOperation operation);

/* Any operation, by the name that docs/operations.md gives it */

typedef struct {
  const char* name;
  const char* value;
} kilnAttribute;

/* What an operation has besides its operands. Zeros stand for what it does not take. */
typedef struct {
  const char* name;
  const char* expression;
  kilnActivation activation;
  const kilnConvolutionAxis* axes;
  size_t axis_count;
  const kilnAttribute* attributes;
  size_t attribute_count;
  size_t reserved[4];
} kilnOperationKind;

typedef struct {
  kilnOperand operand;
  const kilnTensor* tensor; /* Null for a scalar. */
  double number;
} kilnOperandDescription;

typedef struct {
  kilnOperationKind kind;
  const kilnOperandDescription* operands;
  size_t operand_count;
} kilnOperationDescription;

/* Their kernels compile in parallel. It sets all `count` operations, or none. Of the options it
 * takes KILN_SEARCH, KILN_NON_BLOCKING and KILN_LIMIT_WORKSPACE. */
kilnStatus kilnPlanOperations(kilnHandle handle, const kilnOperationDescription* descriptions,
                              size_t count, kilnProblemOptions options, kilnOperation* operations);

/* Graphs. One thread may use a kilnGraph at a time. A plan keeps nothing of its graph, and threads
 * may share it as they do an operation. */

typedef struct kilnGraph_t* kilnGraph;
typedef struct kilnGraphPlan_t* kilnGraphPlan;

typedef struct {
  kilnOperand operand;
  int64_t uid;
} kilnNodeOperand;

typedef struct {
  int64_t uid;
  const void* address;
  double number; /* For a scalar, whose address must be null. */
} kilnUidBinding;

kilnStatus kilnCreateGraph(kilnGraph* graph);
kilnStatus kilnGraphAddTensor(kilnGraph graph, int64_t uid, const kilnTensor* tensor);
/* It lies in the workspace, unless fusion does away with it. */
kilnStatus kilnGraphAddVirtualTensor(kilnGraph graph, int64_t uid, const kilnTensor* tensor);
/* With a null value, it gets one at execution. */
kilnStatus kilnGraphAddScalar(kilnGraph graph, int64_t uid, const double* value);
/* `label` is for messages, and may be null. */
kilnStatus kilnGraphAddNode(kilnGraph graph, const char* label, const kilnOperationKind* kind,
                            const kilnNodeOperand* operands, size_t count);
kilnStatus kilnDestroyGraph(kilnGraph graph);

/* It takes every option but KILN_WITH_BIAS, KILN_WITH_RESIDUAL and the activation. */
kilnStatus kilnPlanGraph(kilnHandle handle, kilnGraph graph, kilnProblemOptions options,
                         kilnGraphPlan* plan);
kilnStatus kilnGetGraphWorkspaceSize(kilnGraphPlan plan, size_t* bytes);
kilnStatus kilnIsGraphSettled(kilnGraphPlan plan, int* is_settled);
/* The operations after fusion, a line for each. The plan owns the text. */
kilnStatus kilnGetGraphSteps(kilnGraphPlan plan, const char** steps);
kilnStatus kilnExecuteGraph(kilnGraphPlan plan, const kilnUidBinding* bindings, size_t count,
                            void* workspace);
kilnStatus kilnExecuteGraphOnStream(kilnGraphPlan plan, const kilnUidBinding* bindings,
                                    size_t count, void* workspace, void* stream);
kilnStatus kilnDestroyGraphPlan(kilnGraphPlan plan);

/* A statically linked program cannot find the installation from its own path, so the CMake target
 * tells it. The folder's text must last as long as the process. */
kilnStatus kilnSuggestWorkerDir(const char* folder);
#ifdef KILN_INSTALLED_WORKER_DIR
__attribute__((constructor)) static void kilnSuggestInstalledWorkerDir(void) {
  kilnSuggestWorkerDir(KILN_INSTALLED_WORKER_DIR);
}
#endif

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#undef KILN_INT
/* NOLINTEND(modernize-*, readability-identifier-naming) */

#endif
