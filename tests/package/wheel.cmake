# Has pip build the wheel from a git URL, installs it in a bare environment, and uses it there.
include(${CMAKE_CURRENT_LIST_DIR}/common.cmake)

commit_sources(README.md pyproject.toml python)
reuse_objects(${WORK}/build)
set(ENV{CC} ${CC})
set(ENV{CXX} ${CXX})
set(ENV{CMAKE_BUILD_PARALLEL_LEVEL} 1)
unset(ENV{PYTHONPATH})
set(pip ${PYTHON} -m pip --disable-pip-version-check --no-cache-dir)
run(${pip} wheel git+file://${repository} --wheel-dir ${WORK} --no-build-isolation --no-index
    --config-settings build-dir=${WORK}/build
    --config-settings cmake.build-type=${CMAKE_BUILD_TYPE}
    --config-settings cmake.define.KILN_WARNINGS_AS_ERRORS=${KILN_WARNINGS_AS_ERRORS})
file(REMOVE_RECURSE ${WORK}/build ${repository})

file(GLOB wheel ${WORK}/kiln-*.whl)
file(SIZE ${wheel} bytes)
if(bytes GREATER 60000000)
  message(FATAL_ERROR "The wheel has ${bytes} bytes, and may have 60 MB")
endif()

set(bare "${WORK}/bare environment")
run(${PYTHON} -m venv --without-pip ${bare})
run(${pip} --python ${bare}/bin/python install --no-index ${wheel})
file(GLOB package ${bare}/lib/python*/site-packages/kiln)

file(GLOB modules ${package}/_kiln.*.so)
file(GET_RUNTIME_DEPENDENCIES MODULES ${modules} RESOLVED_DEPENDENCIES_VAR needed EXECUTABLES
     ${package}/kiln ${package}/kiln-compile-worker ${package}/kiln-lower-worker)
list(FILTER needed EXCLUDE REGEX
     "/(site-packages/kiln/[^/]+|(ld-linux[^/]*|lib(c|gcc_s|m|stdc\\+\\+))\\.so[.0-9]*)$")
if(needed)
  message(FATAL_ERROR "The wheel needs libraries that it does not carry: ${needed}")
endif()
run(readelf --dynamic ${modules})
if(output MATCHES RUNPATH)
  message(FATAL_ERROR "With a RUNPATH, the module would not get the libstdc++ that Python names")
endif()
foreach(name py.typed _kiln.pyi)
  file(SIZE ${package}/${name} bytes) # Fails if it is missing.
endforeach()

expect("[42]" ${bare}/bin/python ${consumer}/main.py)

# The worker has only parts of LLVM, and must give what the whole does.
set(line "conv -n 2 -c 16 -H 6 -W 5 -k 16 -y 3 -x 3 -p 1 -q 1 -F 1")
run(${bare}/bin/kiln run --verify ${line})
foreach(target gfx942 gfx1201 sm_90)
  set(lower lower ${line} --target ${target} --emit binary -o)
  execute_process(COMMAND ${KILN_BUILD}/bin/kiln ${lower} ${WORK}/from_build OUTPUT_QUIET
                  ERROR_VARIABLE errors)
  if(NOT errors MATCHES nvJitLink)
    run(${bare}/bin/kiln ${lower} ${WORK}/from_wheel)
    run(${CMAKE_COMMAND} -E compare_files ${WORK}/from_wheel ${WORK}/from_build)
  endif()
endforeach()
