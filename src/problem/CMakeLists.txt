kiln_add_layer(problem USES support)
target_include_directories(kiln_problem SYSTEM PUBLIC ${KILN_DLPACK_INCLUDE_DIR})
