if(NOT KILN_HAS_LOWERING)
  return()
endif()

foreach(name lowering shapes host tuning)
  kiln_add_bench(${name} kiln_ops)
endforeach()

find_library(KILN_CUDNN cudnn HINTS ${KILN_CUDA_INCLUDE_DIR}/../lib64)
find_path(KILN_CUDNN_INCLUDE_DIR cudnn.h HINTS ${KILN_CUDA_INCLUDE_DIR})
if(KILN_CUDA_INCLUDE_DIR AND KILN_CUDNN AND KILN_CUDNN_INCLUDE_DIR)
  kiln_add_bench(cudnn kiln_ops ${KILN_CUDNN})
  target_include_directories(cudnn_bench SYSTEM PRIVATE ${KILN_CUDNN_INCLUDE_DIR} ${KILN_CUDA_INCLUDE_DIR})
endif()
