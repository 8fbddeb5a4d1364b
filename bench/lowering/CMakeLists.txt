if(NOT KILN_HAS_LOWERING)
  return()
endif()

foreach(name amd attention lowering shapes host tuning)
  kiln_add_bench(${name} kiln_ops)
endforeach()
