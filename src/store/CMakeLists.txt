kiln_add_layer(store USES support LIBRARIES PkgConfig::zstd $<TARGET_NAME_IF_EXISTS:PkgConfig::hiredis>)
target_compile_definitions(kiln_store PUBLIC KILN_HAS_HIREDIS=$<BOOL:${hiredis_FOUND}>)
