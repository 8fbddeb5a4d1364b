if(NOT KILN_HAS_LOWERING)
  return()
endif()

kiln_add_test(lowering SOURCES attention_test.cpp device_test.cpp digests_test.cpp eight_bit_test.cpp
              interleaved_test.cpp miir_test.cpp strategies_test.cpp targets_test.cpp tma_test.cpp
              tuned_test.cpp workloads_test.cpp
              LIBRARIES kiln_test_random_problem kiln_ops kiln_capi)
kiln_add_test(onednn SOURCES onednn_test.cpp onednn_operations_test.cpp onednn_reductions_test.cpp
              LIBRARIES kiln_test_elementwise kiln_test_onednn kiln_test_random_problem kiln_ops)
target_include_directories(lowering_test PRIVATE ${PROJECT_SOURCE_DIR}/bench/lowering)
add_dependencies(lowering_test kiln_workers)
add_dependencies(onednn_test kiln_workers)
