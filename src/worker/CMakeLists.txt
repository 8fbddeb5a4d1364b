add_executable(kiln_compile_worker main.cpp)
target_link_libraries(kiln_compile_worker PRIVATE kiln_compiler_archive)
target_include_directories(kiln_compile_worker PRIVATE
                           $<TARGET_PROPERTY:kiln_compiler,INTERFACE_INCLUDE_DIRECTORIES>)
target_compile_definitions(kiln_compile_worker PRIVATE KILN_VERSION="${PROJECT_VERSION}")
set_target_properties(kiln_compile_worker PROPERTIES OUTPUT_NAME kiln-compile-worker
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${KILN_WORKER_DIR})
