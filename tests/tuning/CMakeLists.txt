file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
kiln_add_test(tuning SOURCES ${sources} LIBRARIES kiln_ops rapidcheck)
add_dependencies(tuning_test kiln_workers)

if(TARGET kiln_tune)
  add_dependencies(tuning_test kiln_tune)
  add_test(NAME TuningExample COMMAND kiln_tune)
  set_tests_properties(TuningExample PROPERTIES LABELS example ENVIRONMENT
                       "KILN_CACHE_DIR=off;KILN_TUNING_DIR=off;KILN_BACKEND=host;KILN_TUNING_BUDGET=4")
endif()
