if(NOT KILN_HAS_LOWERING)
  return()
endif()

kiln_add_test(lowering SOURCES attention_test.cpp device_test.cpp digests_test.cpp eight_bit_test.cpp
              interleaved_test.cpp miir_test.cpp quantization_test.cpp strategies_test.cpp
              targets_test.cpp tma_test.cpp tuned_test.cpp workloads_test.cpp
              LIBRARIES kiln_test_random_problem kiln_ops kiln_capi)
kiln_add_test(onednn SOURCES onednn_test.cpp onednn_operations_test.cpp onednn_reductions_test.cpp
              LIBRARIES kiln_test_elementwise kiln_test_onednn kiln_test_random_problem kiln_ops)
target_include_directories(lowering_test PRIVATE ${PROJECT_SOURCE_DIR}/bench/lowering)
add_dependencies(lowering_test kiln_workers)
add_dependencies(onednn_test kiln_workers)

set(hip_headers ${PROJECT_SOURCE_DIR}/.cache/rocm-7.2/usr/include)
find_program(KILN_CLANG clang++-22)
if(KILN_CLANG AND EXISTS ${hip_headers}/hip/hip_fp8.h)
  add_custom_command(OUTPUT hip_float8.o DEPENDS hip_float8.cpp hip_float8.hpp
                     COMMAND ${KILN_CLANG} -std=c++20 -O1 -fPIC -Wno-c++11-narrowing -D__HIP_PLATFORM_AMD__
                             -isystem ${hip_headers} -c ${CMAKE_CURRENT_SOURCE_DIR}/hip_float8.cpp -o hip_float8.o)
  target_sources(lowering_test PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/hip_float8.o)
  target_compile_definitions(lowering_test PRIVATE KILN_HAS_HIP_FLOAT8)
endif()
if(EXISTS ${KILN_CUDA_INCLUDE_DIR}/cuda_fp8.h)
  add_library(kiln_test_cuda_float8 OBJECT cuda_float8.cpp)
  target_include_directories(kiln_test_cuda_float8 SYSTEM PRIVATE ${KILN_CUDA_INCLUDE_DIR})
  target_link_libraries(lowering_test PRIVATE kiln_test_cuda_float8)
  target_compile_definitions(lowering_test PRIVATE KILN_HAS_CUDA_FLOAT8)
endif()
