kiln_add_layer(ops USES support problem plan store compiler runtime tuning
               LIBRARIES nlohmann_json::nlohmann_json)
_kiln_embed_folder(kiln_ops ${PROJECT_SOURCE_DIR}/kernels/programs
                   "std::span<const kiln::EmbeddedFile>" kOperationSources)
target_include_directories(kiln_ops PUBLIC ${PROJECT_SOURCE_DIR}/kernels)

# These loop over every element and product, which is too slow unoptimised even for tests.
set_source_files_properties(verify/guarded_tensor.cpp verify/contraction_reference.cpp
                            verify/attention_reference.cpp verify/quantized_reference.cpp
                            PROPERTIES COMPILE_OPTIONS -O2 SKIP_PRECOMPILE_HEADERS ON)

# descriptors/batch_norm.cpp defines BatchNormDescriptors, and so on. Nothing else lists them.
file(GLOB descriptor_files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/descriptors
     descriptors/*.cpp)
foreach(descriptor_file IN LISTS descriptor_files)
  string(REGEX MATCHALL "[a-z0-9]+" words ${descriptor_file})
  list(POP_BACK words)
  set(name "")
  foreach(word IN LISTS words)
    string(SUBSTRING ${word} 0 1 initial)
    string(SUBSTRING ${word} 1 -1 rest)
    string(TOUPPER ${initial} initial)
    string(APPEND name ${initial}${rest})
  endforeach()
  string(APPEND declarations "std::vector<Descriptor> ${name}Descriptors();\n")
  string(APPEND functions "${name}Descriptors, ")
endforeach()
file(CONFIGURE OUTPUT descriptor_list.inc CONTENT
     "${declarations}inline constexpr std::array kDescriptorLists{${functions}};\n")
target_include_directories(kiln_ops PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
