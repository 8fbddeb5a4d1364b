file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
kiln_add_test(cli SOURCES ${sources} LIBRARIES kiln_ops)
add_dependencies(cli_test kiln_cli)
target_compile_definitions(cli_test PRIVATE KILN_PROGRAM="$<TARGET_FILE:kiln_cli>")
