kiln_add_layer(tuning USES runtime LIBRARIES nlohmann_json::nlohmann_json)
