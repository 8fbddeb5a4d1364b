set(KILN_TORCH_PYTHON ${PROJECT_SOURCE_DIR}/.cache/pytorch/bin/python CACHE FILEPATH
    "A Python with PyTorch and pytest that can import the module, for kiln.torch's tests")
if(NOT EXISTS ${KILN_TORCH_PYTHON})
  return()
endif()

# One process, since the files share the import of PyTorch and many kernels.
add_test(NAME Python.torch COMMAND ${KILN_TORCH_PYTHON} -B -m pytest -q -rs -p no:cacheprovider
                                   ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(Python.torch PROPERTIES LABELS "python;torch" TIMEOUT 3600 COST 200
                     ENVIRONMENT "PYTHONPATH=${PROJECT_BINARY_DIR};OMP_NUM_THREADS=1")
