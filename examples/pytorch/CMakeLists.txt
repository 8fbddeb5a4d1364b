# A project of its own, which uses an installed kiln and the PyTorch of the Python that it finds.
cmake_minimum_required(VERSION 3.25)
project(kiln_torch CXX)
find_package(kiln REQUIRED)
find_package(Python REQUIRED)

# PyTorch's own CMake package would need a CUDA compiler, and nothing here does.
execute_process(COMMAND ${Python_EXECUTABLE} -c "import torch; print(torch.__path__[0], end='')"
                OUTPUT_VARIABLE torch COMMAND_ERROR_IS_FATAL ANY)

cmake_path(SET environment NORMALIZE ${Python_EXECUTABLE}/../..) # Where conda puts its files.
list(PREPEND CMAKE_PREFIX_PATH ${torch} ${environment})
find_path(TORCH_HEADERS ATen/ATen.h REQUIRED)
find_library(TORCH_CPU torch_cpu REQUIRED)
find_library(C10 c10 REQUIRED)
find_library(C10_CUDA c10_cuda)

add_library(kiln_torch MODULE kiln_torch.cpp)
target_include_directories(kiln_torch SYSTEM PRIVATE ${TORCH_HEADERS})
target_link_libraries(kiln_torch PRIVATE kiln::kiln ${TORCH_CPU} ${C10})
if(C10_CUDA)
  find_package(CUDAToolkit REQUIRED)
  target_include_directories(kiln_torch SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
  target_link_libraries(kiln_torch PRIVATE ${C10_CUDA})
  target_compile_definitions(kiln_torch PRIVATE KILN_TORCH_HAS_CUDA)
endif()
