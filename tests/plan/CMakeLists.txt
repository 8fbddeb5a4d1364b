file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
kiln_add_test(plan SOURCES ${sources} LIBRARIES kiln_test_random_problem kiln_plan)
