# A sanitised library links only into a sanitised program, so these are for plain builds.
if(KILN_HAS_LOWERING AND NOT KILN_SANITIZE)
  set(ways installed fetched)
  find_program(KILN_DPKG dpkg)
  if(KILN_DPKG)
    list(APPEND ways debian)
  endif()
  if(KILN_BUILD_PYTHON)
    list(APPEND ways wheel)
  endif()
endif()
foreach(way IN LISTS ways)
  add_test(NAME Package.${way}
           COMMAND ${CMAKE_COMMAND} -DKILN_BUILD=${PROJECT_BINARY_DIR}
                   -DKILN_SOURCE=${PROJECT_SOURCE_DIR} -DWORK=${CMAKE_CURRENT_BINARY_DIR}/${way}
                   -DCC=${CMAKE_C_COMPILER} -DCXX=${CMAKE_CXX_COMPILER}
                   -DGENERATOR=${CMAKE_GENERATOR} -DLIBDIR=${CMAKE_INSTALL_LIBDIR}
                   -DPYTHON=${KILN_MODULE_PYTHON} -P ${CMAKE_CURRENT_SOURCE_DIR}/${way}.cmake)
  set_tests_properties(Package.${way} PROPERTIES LABELS package COST 1000)
endforeach()
if(wheel IN_LIST ways)
  set_property(TEST Package.wheel APPEND PROPERTY LABELS python)
endif()

# Puts the consumer before the compiler's warnings and the linter.
add_library(package_consumer OBJECT consumer/main.cpp consumer/main.c)
target_link_libraries(package_consumer PRIVATE kiln)
set_target_properties(package_consumer PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
