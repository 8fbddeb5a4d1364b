kiln_add_layer(ops USES support problem plan compiler runtime tuning)

# These loop over every element and product, which is too slow unoptimised even for tests.
set_source_files_properties(verify/guarded_tensor.cpp verify/reference.cpp PROPERTIES
                            COMPILE_OPTIONS -O2)
