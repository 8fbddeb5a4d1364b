find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module
             OPTIONAL_COMPONENTS Development.SABIModule)
if(NOT TARGET Python::SABIModule) # Before CMake 3.26. On Linux, both are just the headers.
  add_library(Python::SABIModule INTERFACE IMPORTED)
  target_link_libraries(Python::SABIModule INTERFACE Python::Module)
endif()
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind 2.5 CONFIG REQUIRED)

set(KILN_MODULE_PYTHON ${Python_EXECUTABLE} CACHE INTERNAL "For the tests")

# The build folder is a PYTHONPATH, from where the module finds the workers as a library would.
set(package ${PROJECT_BINARY_DIR}/kiln)
file(MAKE_DIRECTORY ${package} ${PROJECT_BINARY_DIR}/layers/python)
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_BINARY_DIR}/layers/python/python SYMBOLIC)
file(GLOB linked CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/python/kiln/*)
list(FILTER linked EXCLUDE REGEX __pycache__$)
foreach(path IN LISTS linked ITEMS ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/kiln)
  cmake_path(GET path FILENAME name)
  file(CREATE_LINK ${path} ${package}/${name} SYMBOLIC)
endforeach()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
nanobind_add_module(kiln_python STABLE_ABI NB_SUPPRESS_WARNINGS NB_DOMAIN kiln ${sources})
get_target_property(nanobind_library kiln_python LINK_LIBRARIES)
target_compile_options(${nanobind_library} PRIVATE -w)
add_dependencies(kiln_python kiln_workers)
target_link_libraries(kiln_python PRIVATE kiln_ops)
target_include_directories(kiln_python PRIVATE ${PROJECT_BINARY_DIR}/layers/python)
target_include_directories(kiln_python SYSTEM PRIVATE ${KILN_DLPACK_INCLUDE_DIR})
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_options(kiln_python PRIVATE LINKER:--version-script=${exports})
set_target_properties(kiln_python PROPERTIES OUTPUT_NAME _kiln LIBRARY_OUTPUT_DIRECTORY ${package}
                      LINK_DEPENDS ${exports})

nanobind_add_stub(kiln_python_stub MODULE kiln._kiln OUTPUT ${package}/_kiln.pyi
                  PYTHON_PATH ${PROJECT_BINARY_DIR} DEPENDS kiln_python)

if(COMMAND kiln_install_in_wheel)
  kiln_install_in_wheel(TARGETS kiln_python kiln_cli kiln_compile_worker kiln_lower_worker
                        FILES ${package}/_kiln.pyi)
endif()
