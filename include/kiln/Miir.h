/* rocMLIR's C interface, version 6. docs/miir.md is its manual.
 *
 * The caller owns a handle until miirDestroyHandle. One thread at a time may use a handle;
 * different handles are independent. A call that fails says why in kiln's log, at the info level.
 */
#ifndef KILN_MIIR_H
#define KILN_MIIR_H

/* NOLINTBEGIN(modernize-*, readability-identifier-naming) */
#include <stddef.h>

#define MIIR_VERSION_FLAT 6

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

typedef enum MiirStatus {
  MIIR_SUCCESS = 0,
  MIIR_INVALID_PARAM = 1,
  MIIR_INVALID_MODULE = 2,
  MIIR_BUILD_FAILURE = 3
} MiirStatus;

typedef void* MiirHandle;

/* Null if the options are invalid or the problem is unsupported. */
MiirHandle miirCreateHandle(const char* options);

/* -1 for a null handle. */
int miirGetKernelCount(MiirHandle handle);

/* In bytes; 0 for a null handle. */
int miirGetWorkspaceSize(MiirHandle handle);

/* MIIR_BUILD_FAILURE if the perf_config is not applicable. It compiles nothing. */
MiirStatus miirLowerTuningParams(MiirHandle handle);

MiirStatus miirLowerBin(MiirHandle handle);

/* With a null buffer, sets *size. Otherwise copies that many bytes of the code object.
 * MIIR_INVALID_MODULE until miirLowerBin has succeeded. */
MiirStatus miirBufferGet(MiirHandle handle, char* buffer, size_t* size);

/* In work-items, in one dimension. */
MiirStatus miirGetExecutionDims(MiirHandle handle, size_t* global_size, size_t* local_size);

MiirStatus miirDestroyHandle(MiirHandle handle);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*, readability-identifier-naming) */

#endif
