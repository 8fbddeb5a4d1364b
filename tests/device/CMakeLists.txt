kiln_add_test(device SOURCES device_test.cpp LIBRARIES kiln_tuning)

set(fake_folder ${CMAKE_CURRENT_BINARY_DIR}/fake)
function(add_fake_driver name soversion)
  add_library(fake_${name} SHARED fake_driver.cpp)
  set_target_properties(fake_${name} PROPERTIES OUTPUT_NAME ${name} SOVERSION ${soversion}
                        LIBRARY_OUTPUT_DIRECTORY ${fake_folder} CXX_VISIBILITY_PRESET default)
  target_link_options(fake_${name} PRIVATE LINKER:-Bsymbolic)
  if(KILN_SANITIZE MATCHES undefined AND CMAKE_CXX_COMPILER_ID STREQUAL Clang)
    # Like the real ones, it has types of its own for the handles that kiln holds as void*.
    target_compile_options(fake_${name} PRIVATE -fno-sanitize=function)
  endif()
  add_dependencies(device_test fake_${name})
endfunction()
add_fake_driver(amdhip64 6)
add_fake_driver(cuda 1)
add_dependencies(device_test kiln_compile_worker)
target_compile_definitions(device_test PRIVATE KILN_FAKE_DIR="${fake_folder}")

# These pass by compiling.
foreach(vendor HIP CUDA)
  if(KILN_${vendor}_INCLUDE_DIR)
    string(TOLOWER ${vendor} name)
    add_library(${name}_header_check OBJECT vendor_headers/${name}.cpp)
    target_include_directories(${name}_header_check SYSTEM PRIVATE ${KILN_${vendor}_INCLUDE_DIR})
    target_link_libraries(${name}_header_check PRIVATE kiln_device)
  endif()
endforeach()
