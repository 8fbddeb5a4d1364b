kiln_add_test(support SOURCES support_test.cpp LIBRARIES kiln_support rapidcheck)
