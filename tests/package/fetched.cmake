# Commits the sources to a new repository, and builds a program that fetches kiln from there.
include(${CMAKE_CURRENT_LIST_DIR}/common.cmake)

commit_sources()
reuse_objects(${WORK}/build/_deps/kiln-build -DCOPY_SOURCE=${WORK}/build/_deps/kiln-src)
configure_consumer(-DKILN_GIT_URL=file://${repository} -DCMAKE_BUILD_TYPE=${CMAKE_BUILD_TYPE}
                   -DKILN_WARNINGS_AS_ERRORS=${KILN_WARNINGS_AS_ERRORS})
run(${CMAKE_COMMAND} --build ${WORK}/build --parallel 1 --target c_with_static)
expect("${from_c}" ${WORK}/build/c_with_static)
