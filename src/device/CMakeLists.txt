kiln_add_layer(device USES support target LIBRARIES Boost::context)
target_include_directories(kiln_device SYSTEM PRIVATE ${PROJECT_SOURCE_DIR}/kernels/include/host)

if(KILN_SANITIZE MATCHES address AND CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  # That check keeps frames in memory of the thread's, and an idle fiber outlives its thread.
  set_source_files_properties(host/group_runner.cpp PROPERTIES
                              COMPILE_OPTIONS -fsanitize-address-use-after-return=never)
endif()
