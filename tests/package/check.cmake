# Installs kiln, moves the tree, and builds and runs a program against it in every way there is.

function(run)
  execute_process(COMMAND ${ARGN} OUTPUT_VARIABLE output COMMAND_ERROR_IS_FATAL ANY
                  OUTPUT_STRIP_TRAILING_WHITESPACE)
  set(output "${output}" PARENT_SCOPE)
endfunction()

function(expect wanted)
  run(${CMAKE_COMMAND} -E env ${ARGN})
  if(NOT output STREQUAL wanted)
    message(FATAL_ERROR "${ARGN} printed '${output}', not '${wanted}'")
  endif()
endfunction()

set(consumer ${CMAKE_CURRENT_LIST_DIR}/consumer)
set(prefix "${WORK}/moved prefix")
set(ENV{KILN_BACKEND} host)
set(ENV{KILN_CACHE_DIR} off)
set(ENV{KILN_PACKS} "")
set(ENV{KILN_REMOTE_CACHE} "")
file(REMOVE_RECURSE ${WORK})
run(${CMAKE_COMMAND} --install ${KILN_BUILD} --prefix ${WORK}/prefix)
file(RENAME ${WORK}/prefix ${prefix})

run(${CMAKE_COMMAND} -S ${consumer} -B ${WORK}/build -DCMAKE_PREFIX_PATH=${prefix}
    -G ${GENERATOR} -DCMAKE_CXX_COMPILER=${CXX})
run(${CMAKE_COMMAND} --build ${WORK}/build)
foreach(program with_shared with_static)
  expect("42 from a pack" KILN_HOST_COMPILER=/absent ${WORK}/build/${program} answer.cpp -DFACTOR=2)
  expect("63 compiled" ${WORK}/build/${program} answer.cpp -DFACTOR=3)
endforeach()

set(ENV{PKG_CONFIG_PATH} ${prefix}/${LIBDIR}/pkgconfig)
run(pkg-config --cflags --libs kiln)
separate_arguments(flags UNIX_COMMAND "${output}")
run(${CXX} -std=c++20 ${consumer}/main.cpp ${flags} -o ${WORK}/with_pkg_config)
expect("21 compiled" ${WORK}/with_pkg_config ${consumer}/kernels/answer.cpp -DFACTOR=1)

run(readelf --dynamic --dyn-syms --wide --demangle ${prefix}/${LIBDIR}/libkiln.so)
if(NOT output MATCHES "soname: \\[libkiln\\.so\\.0\\]" OR output MATCHES "lib(amdhip|hiprtc|cuda|nvrtc|LLVM)")
  message(FATAL_ERROR "libkiln must have a soname and link no vendor library:\n${output}")
endif()
