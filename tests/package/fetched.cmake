# Commits the sources to a new repository, and builds a program that fetches kiln from there.
include(${CMAKE_CURRENT_LIST_DIR}/common.cmake)

set(repository ${WORK}/repository)
foreach(part CMakeLists.txt LICENSE arch_defs cmake include kernels src)
  file(COPY ${KILN_SOURCE}/${part} DESTINATION ${repository})
endforeach()
set(git git -C ${repository} -c user.name=kiln -c user.email=kiln -c commit.gpgsign=false)
run(${git} init --quiet --initial-branch=main)
run(${git} add --all)
run(${git} commit --quiet --message=kiln)

configure_consumer(-DKILN_GIT_URL=file://${repository})
run(${CMAKE_COMMAND} --build ${WORK}/build --parallel 1 --target c_with_static)
expect("${from_c}" ${WORK}/build/c_with_static)
