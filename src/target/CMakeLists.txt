add_subdirectory(../arch_embedder ../arch_embedder)

file(GLOB_RECURSE definitions CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/arch_defs/*.yaml)
set(table ${CMAKE_CURRENT_BINARY_DIR}/embedded_definitions.cpp)
add_custom_command(OUTPUT ${table}
                   COMMAND kiln_arch_embedder ${table} ${definitions}
                   DEPENDS kiln_arch_embedder ${definitions}
                   COMMENT "Checking and embedding the architecture definitions" VERBATIM)

kiln_add_layer(target USES support
               LIBRARIES nlohmann_json::nlohmann_json msgpack-cxx yaml-cpp::yaml-cpp)
target_sources(kiln_target PRIVATE ${table})
