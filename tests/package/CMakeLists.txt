# A sanitised library links only into a sanitised program, so this is for plain builds.
if(NOT KILN_SANITIZE)
  add_test(NAME Package.InstalledTreeWorksAfterAMove
           COMMAND ${CMAKE_COMMAND} -DKILN_BUILD=${PROJECT_BINARY_DIR}
                   -DWORK=${CMAKE_CURRENT_BINARY_DIR}/work -DCXX=${CMAKE_CXX_COMPILER}
                   -DGENERATOR=${CMAKE_GENERATOR} -DLIBDIR=${CMAKE_INSTALL_LIBDIR}
                   -P ${CMAKE_CURRENT_SOURCE_DIR}/check.cmake)
  set_tests_properties(Package.InstalledTreeWorksAfterAMove PROPERTIES LABELS package)
endif()

# Puts the consumer before the compiler's warnings and the linter.
add_library(package_consumer OBJECT consumer/main.cpp)
target_link_libraries(package_consumer PRIVATE kiln)
