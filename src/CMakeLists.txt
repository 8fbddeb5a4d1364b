# Each layer uses only those before it.
set(library_layers support target problem plan store compiler device runtime tuning ops capi)
foreach(folder ${library_layers} worker)
  add_subdirectory(${folder})
endforeach()

add_custom_target(kiln_workers)
add_dependencies(kiln_workers kiln_compile_worker)
if(KILN_HAS_LOWERING)
  add_subdirectory(lowering)
  add_dependencies(kiln_workers kiln_lower_worker)
endif()
add_subdirectory(cli)
if(KILN_BUILD_PYTHON)
  add_subdirectory(python)
endif()

list(TRANSFORM library_layers REPLACE "(.+)" "$<TARGET_OBJECTS:kiln_\\1>" OUTPUT_VARIABLE objects)
add_library(kiln SHARED ${objects})
add_library(kiln_static STATIC ${objects})

foreach(library kiln kiln_static)
  add_library(kiln::${library} ALIAS ${library})
  add_dependencies(${library} kiln_workers)
  set_target_properties(${library} PROPERTIES OUTPUT_NAME kiln)
  target_compile_features(${library} INTERFACE
                          $<IF:$<BOOL:$<TARGET_PROPERTY:KILN_CXX17>>,cxx_std_17,cxx_std_20>)
  target_include_directories(${library} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_link_libraries(${library} PRIVATE "$<BUILD_INTERFACE:${KILN_LINKED_TARGETS}>")
endforeach()

set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set(soversion 1) # Raise it when a C++ layout changes.
set_target_properties(kiln PROPERTIES SOVERSION ${soversion} LINK_DEPENDS ${exports}
                      VERSION ${soversion}.${PROJECT_VERSION_MINOR}.${PROJECT_VERSION_PATCH})
# kiln's threads and exit handlers outlive a dlclose of the library that holds them.
target_link_options(kiln PRIVATE LINKER:--version-script=${exports} LINKER:-z,nodelete)
target_link_options(kiln PRIVATE LINKER:-Bsymbolic-functions) # Its own calls skip the PLT.
target_link_options(kiln_static INTERFACE LINKER:-z,nodelete)

target_link_libraries(kiln_static INTERFACE "$<INSTALL_INTERFACE:${KILN_LINKED_NAMES}>")
target_compile_definitions(kiln_static INTERFACE
  $<BUILD_INTERFACE:KILN_INSTALLED_WORKER_DIR="${PROJECT_BINARY_DIR}/${KILN_WORKER_DIR}">
  $<INSTALL_INTERFACE:KILN_INSTALLED_WORKER_DIR="$<INSTALL_PREFIX>/${KILN_WORKER_DIR}">)
