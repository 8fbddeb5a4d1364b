kiln_add_test(store
  SOURCES cache_commands_test.cpp claim_test.cpp faults.cpp folder_test.cpp formats_test.cpp
          remote_test.cpp users_test.cpp ${PROJECT_SOURCE_DIR}/src/cli/cache_commands.cpp
  LIBRARIES kiln_store nlohmann_json::nlohmann_json rapidcheck)
target_include_directories(store_test PRIVATE ${PROJECT_SOURCE_DIR}/src/cli)

# Sends these calls through faults.cpp.
foreach(function close flock getaddrinfo rename statx unlink write)
  target_link_options(store_test PRIVATE LINKER:--wrap=${function})
endforeach()
