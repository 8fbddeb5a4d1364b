# What makes the wheel need nothing but the C and C++ libraries. It changes only how things are
# linked, so the objects of an ordinary build serve.

# Another copy of OpenSSL or zstd in Python's process would have the same soname as a carried one.
set(CMAKE_FIND_LIBRARY_SUFFIXES .a .so)

# Links the lowering's worker with the parts of MLIR and LLVM that it uses, in place of their shared
# libraries, which hold every dialect and target.
function(kiln_link_llvm_statically)
  if(NOT KILN_HAS_LOWERING)
    message(FATAL_ERROR "A wheel needs MLIR, LLVM and LLD 22: see docs/python.md")
  endif()
  cmake_path(GET KILN_LLD_ELF_LIBRARY PARENT_PATH folder)
  file(GLOB archives ${folder}/libMLIR*.a ${folder}/libLLVM*.a)
  set(targets ${archives})
  list(FILTER targets INCLUDE REGEX "libLLVM(AMDGPU|NVPTX|X86)(Info|Desc|CodeGen|AsmParser)\\.a$")
  if(NOT targets OR NOT EXISTS ${folder}/libMLIRIR.a)
    message(FATAL_ERROR "A wheel needs the static libraries of MLIR and LLVM, and ${folder} lacks them")
  endif()
  list(REMOVE_ITEM archives ${targets})

  add_library(kiln_llvm_left_out OBJECT ${PROJECT_SOURCE_DIR}/cmake/llvm_left_out.cpp)
  target_include_directories(kiln_llvm_left_out SYSTEM PRIVATE ${KILN_LLVM_INCLUDE_DIR})
  add_library(kiln_static_llvm INTERFACE)
  target_sources(kiln_static_llvm INTERFACE $<TARGET_OBJECTS:kiln_llvm_left_out>)
  target_link_libraries(kiln_static_llvm INTERFACE -Wl,--whole-archive ${targets}
                        -Wl,--no-whole-archive -Wl,--start-group ${archives} ${ZLIB_LIBRARIES}
                        ${zstd_LINK_LIBRARIES} -Wl,--end-group)
  target_link_options(kiln_static_llvm INTERFACE LINKER:--gc-sections LINKER:--strip-all)
  set(KILN_MLIR_LIBRARY "" PARENT_SCOPE)
  set(KILN_LLVM_LIBRARY kiln_static_llvm PARENT_SCOPE)
endfunction()

# Puts them side by side in the package, with the shared libraries that they need.
function(kiln_install_in_wheel)
  cmake_parse_arguments(ARG "" "" "TARGETS;FILES" ${ARGN})
  set_target_properties(${ARG_TARGETS} PROPERTIES INSTALL_RPATH $ORIGIN
                        INSTALL_RPATH_USE_LINK_PATH OFF)
  # A RUNPATH would hide Python's own RPATH, and so load the system's libstdc++ in place of conda's.
  set_property(TARGET ${ARG_TARGETS} APPEND PROPERTY LINK_OPTIONS LINKER:--disable-new-dtags)
  install(TARGETS ${ARG_TARGETS} RUNTIME_DEPENDENCY_SET carried DESTINATION kiln COMPONENT wheel)
  install(RUNTIME_DEPENDENCY_SET carried DESTINATION kiln COMPONENT wheel
          PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|dl|gcc_s|m|pthread|rt|stdc\\+\\+)\\.so")
  install(FILES ${ARG_FILES} DESTINATION kiln COMPONENT wheel)
endfunction()
