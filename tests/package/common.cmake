# What each way of getting kiln is checked with.

function(run)
  execute_process(COMMAND ${ARGN} OUTPUT_VARIABLE output RESULT_VARIABLE status
                  OUTPUT_STRIP_TRAILING_WHITESPACE)
  if(NOT status EQUAL 0)
    message(FATAL_ERROR "${ARGN} failed (${status}):\n${output}")
  endif()
  set(output "${output}" PARENT_SCOPE)
endfunction()

function(expect wanted)
  run(${CMAKE_COMMAND} -E env ${ARGN})
  if(NOT output STREQUAL wanted)
    message(FATAL_ERROR "${ARGN} printed '${output}', not '${wanted}'")
  endif()
endfunction()

function(configure_consumer)
  run(${CMAKE_COMMAND} -S ${consumer} -B ${WORK}/build -G ${GENERATOR} -DCMAKE_C_COMPILER=${CC}
      -DCMAKE_CXX_COMPILER=${CXX} ${ARGN})
endfunction()

# Builds main.c with the flags of the kiln under `prefix`, and runs it.
function(check_with_pkg_config prefix)
  set(ENV{PKG_CONFIG_PATH} ${prefix}/${LIBDIR}/pkgconfig)
  run(pkg-config --cflags --libs kiln)
  separate_arguments(flags UNIX_COMMAND "${output}")
  run(${CC} -std=c99 -pedantic-errors ${consumer}/main.c ${flags} -o ${WORK}/with_pkg_config)
  expect("${from_c}" ${WORK}/with_pkg_config)
endfunction()

# Makes the repository, with what the library is built from and any other parts.
function(commit_sources)
  foreach(part CMakeLists.txt LICENSE arch_defs cmake include kernels src ${ARGN})
    file(COPY ${KILN_SOURCE}/${part} DESTINATION ${repository} PATTERN __pycache__ EXCLUDE)
  endforeach()
  set(git git -C ${repository} -c user.name=kiln -c user.email=kiln -c commit.gpgsign=false)
  run(${git} init --quiet --initial-branch=main)
  run(${git} add --all)
  run(${git} commit --quiet --message=kiln)
endfunction()

# Lets a build in `folder` take the objects of the build under test. It needs the settings that this
# reads from there. Other arguments are for reuse_object.cmake.
macro(reuse_objects folder)
  load_cache(${KILN_BUILD} READ_WITH_PREFIX "" CMAKE_BUILD_TYPE CMAKE_CXX_FLAGS
             KILN_WARNINGS_AS_ERRORS)
  set(ENV{CXXFLAGS} "${CMAKE_CXX_FLAGS}")
  set(launcher ${CMAKE_COMMAND} -DKILN_SOURCE=${KILN_SOURCE} -DKILN_BUILD=${KILN_BUILD}
      -DCOPY_BUILD=${folder} ${ARGN} -P ${CMAKE_CURRENT_LIST_DIR}/reuse_object.cmake --)
  set(ENV{CMAKE_CXX_COMPILER_LAUNCHER} "${launcher}")
endmacro()

set(repository ${WORK}/repository)
set(consumer ${CMAKE_CURRENT_LIST_DIR}/consumer)
set(from_c "21 43")
set(ENV{KILN_BACKEND} host)
set(ENV{KILN_CACHE_DIR} off)
set(ENV{KILN_TUNING_DIR} off)
set(ENV{KILN_PACKS} "")
set(ENV{KILN_REMOTE_CACHE} "")
file(REMOVE_RECURSE ${WORK})
