cmake_minimum_required(VERSION 3.25)
project(consumer C CXX)
if(KILN_GIT_URL)
  include(FetchContent)
  FetchContent_Declare(kiln GIT_REPOSITORY ${KILN_GIT_URL} GIT_TAG main)
  FetchContent_MakeAvailable(kiln)
else()
  find_package(kiln REQUIRED)
endif()

add_executable(c_with_static main.c)
target_link_libraries(c_with_static PRIVATE kiln::kiln_static)

set(pack ${CMAKE_CURRENT_BINARY_DIR}/kernels.kpack)
add_custom_command(OUTPUT ${pack} DEPENDS kernels.txt kernels/answer.cpp kernels/base.h
  COMMAND kiln::cli pack --file ${CMAKE_CURRENT_SOURCE_DIR}/kernels.txt --target host -o ${pack}
  VERBATIM)

add_executable(with_shared main.cpp)
target_link_libraries(with_shared PRIVATE kiln::kiln)
kiln_embed_sources(with_shared kernels)
kiln_embed_pack(with_shared ${pack})

# Nothing refers to what a static library embeds, and it must be linked in all the same.
add_library(backend STATIC)
target_link_libraries(backend PUBLIC kiln::kiln_static)
kiln_embed_sources(backend kernels)
kiln_embed_pack(backend ${pack})
add_dependencies(backend with_shared) # Both would make the pack at once.
add_executable(with_static main.cpp)
target_link_libraries(with_static PRIVATE backend)
