# Python cannot load a sanitised module.
if(NOT KILN_BUILD_PYTHON OR NOT KILN_HAS_LOWERING OR KILN_SANITIZE)
  return()
endif()

# kiln_add_python_tests(<python> <folder>) makes a test of each test_*.py there. Python ends with 5
# if the whole file is skipped.
function(kiln_add_python_tests python folder)
  file(GLOB files CONFIGURE_DEPENDS ${folder}/test_*.py)
  foreach(file IN LISTS files)
    cmake_path(RELATIVE_PATH file BASE_DIRECTORY ${PROJECT_SOURCE_DIR}/tests/python
               OUTPUT_VARIABLE name)
    add_test(NAME Python.${name} COMMAND ${python} -B -m pytest -q -rs -p no:cacheprovider ${file})
    set_tests_properties(Python.${name} PROPERTIES LABELS python TIMEOUT 600 SKIP_RETURN_CODE 5
      ENVIRONMENT "PYTHONPATH=${PROJECT_BINARY_DIR};KILN_TEST_BUILD=${PROJECT_BINARY_DIR}")
  endforeach()
endfunction()

kiln_add_python_tests(${KILN_MODULE_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR})
set(pytorch_python ${PROJECT_SOURCE_DIR}/.cache/pytorch/bin/python)
if(EXISTS ${pytorch_python})
  kiln_add_python_tests(${pytorch_python} ${CMAKE_CURRENT_SOURCE_DIR}/tensors)
endif()
add_subdirectory(torch)
