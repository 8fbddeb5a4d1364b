kiln_add_test(target
              SOURCES target_test.cpp architecture_test.cpp definition_files_test.cpp
                      round_trip_test.cpp
              LIBRARIES kiln_target rapidcheck)

# The definitions against LLVM and NVIDIA's tools.
kiln_add_test(authority SOURCES authority.cpp amd_authority_test.cpp nvidia_authority_test.cpp
              LIBRARIES kiln_target)
find_path(KILN_CUDA_OCCUPANCY_DIR cuda_occupancy.h PATHS ENV CUDA_HOME /usr/local/cuda
          PATH_SUFFIXES include)
if(KILN_CUDA_OCCUPANCY_DIR)
  target_include_directories(authority_test SYSTEM PRIVATE ${KILN_CUDA_OCCUPANCY_DIR})
endif()
