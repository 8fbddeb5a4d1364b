file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
kiln_add_test(compiler SOURCES ${sources} LIBRARIES kiln_compiler)
add_dependencies(compiler_test kiln_compile_worker)
