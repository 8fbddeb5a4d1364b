add_executable(kiln_demo demo.cpp)
target_link_libraries(kiln_demo PRIVATE kiln::kiln)
set_target_properties(kiln_demo PROPERTIES OUTPUT_NAME kiln-demo)
