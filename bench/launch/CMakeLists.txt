kiln_add_bench(launch kiln ${CMAKE_DL_LIBS})
kiln_add_bench(lookup kiln)
