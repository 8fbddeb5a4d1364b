add_library(kiln_test_elementwise STATIC checks.cpp placed.cpp)
target_link_libraries(kiln_test_elementwise PUBLIC kiln_test_common kiln_ops)
kiln_use_precompiled_headers(kiln_test_elementwise kiln_test_pch)

if(KILN_HAS_LOWERING)
  set(generated attention_test.cpp epilogue_test.cpp graph_test.cpp problem_test.cpp
      quantization_test.cpp)
  if(NOT KILN_SANITIZE)
    list(APPEND generated allocation_test.cpp)
  endif()
endif()
kiln_add_test(operations SOURCES activation_test.cpp batch_norm_test.cpp execution_test.cpp
              expression_test.cpp norm_test.cpp pooling_test.cpp programs_test.cpp
              reduction_lines_test.cpp reduction_test.cpp ${generated}
              LIBRARIES kiln_test_elementwise kiln_ops)
target_include_directories(operations_test PRIVATE ${PROJECT_SOURCE_DIR}/bench)
add_dependencies(operations_test kiln_workers)
