if(KILN_HAS_LOWERING)
  kiln_add_bench(planning kiln::kiln)
endif()
