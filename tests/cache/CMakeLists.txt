add_executable(cache_client client.cpp)
target_link_libraries(cache_client PRIVATE kiln)

file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
kiln_add_test(cache SOURCES ${sources} LIBRARIES kiln_runtime)
add_dependencies(cache_test cache_client kiln_cli)
target_compile_definitions(cache_test PRIVATE KILN_CLIENT="$<TARGET_FILE:cache_client>")
