# A project of its own, which uses an installed kiln and the PyTorch of the Python that it finds.
cmake_minimum_required(VERSION 3.25)
project(kiln_torch CXX)
find_package(kiln REQUIRED)
find_package(Python REQUIRED)

# PyTorch's own CMake package would need a CUDA compiler, and nothing here does.
execute_process(COMMAND ${Python_EXECUTABLE} -c "import torch; print(torch.__path__[0], end='')"
                OUTPUT_VARIABLE torch COMMAND_ERROR_IS_FATAL ANY)

add_library(kiln_torch MODULE kiln_torch.cpp)
target_include_directories(kiln_torch SYSTEM PRIVATE ${torch}/include)
target_link_directories(kiln_torch PRIVATE ${torch}/lib)
target_link_libraries(kiln_torch PRIVATE kiln::kiln torch_cpu c10)
if(EXISTS ${torch}/lib/libc10_cuda.so)
  find_package(CUDAToolkit REQUIRED)
  target_include_directories(kiln_torch SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
  target_link_libraries(kiln_torch PRIVATE c10_cuda)
  target_compile_definitions(kiln_torch PRIVATE KILN_TORCH_HAS_CUDA)
endif()
