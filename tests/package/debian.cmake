# Makes the .deb, unpacks it, and builds and runs a program against it.
include(${CMAKE_CURRENT_LIST_DIR}/common.cmake)

run(${CMAKE_CPACK_COMMAND} --config ${KILN_BUILD}/CPackConfig.cmake -B ${WORK})
file(GLOB package ${WORK}/kiln_*.deb)
run(dpkg --field ${package} Depends)
if(NOT output MATCHES "libmlir" OR NOT output MATCHES "libfmt")
  message(FATAL_ERROR "The package must depend on what the library and workers link: ${output}")
endif()
run(dpkg --extract ${package} ${WORK}/root)
check_with_pkg_config(${WORK}/root/usr)
