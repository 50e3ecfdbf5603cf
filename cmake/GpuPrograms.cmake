# What the GPU tests and benchmarks share. For each name in GPUTAP_GPU_BACKENDS:
#   gpu_command_NAME   how their device code is compiled
#   gpu_kernels_NAME   the demo kernels, their launcher, and the vendor's runtime
#
# CUDA programs use the shared runtime and carry uncompressed PTX, so that the very same program
# runs on a GPU and, with GPUTAP_STAND_IN_PATH on its library path, on the stand-in.

set(GPUTAP_GPU_BACKENDS)
set(GPUTAP_STAND_IN_PATH ${PROJECT_BINARY_DIR}/tests/stand_in/cuda)
set(GPUTAP_KERNEL_SOURCES decode.c allreduce.c actors.c pipeline.c)
list(TRANSFORM GPUTAP_KERNEL_SOURCES PREPEND ${PROJECT_SOURCE_DIR}/kernels/)

if(GPUTAP_CUDA_COMMAND)
  list(APPEND GPUTAP_GPU_BACKENDS cuda)
  execute_process(COMMAND ${GPUTAP_NVCC} --version OUTPUT_VARIABLE version)
  string(REGEX REPLACE ".*release ([0-9]+).*" "libcudart.so.\\1" GPUTAP_CUDART_NAME "${version}")
  find_library(gpu_runtime_cuda ${GPUTAP_CUDART_NAME} HINTS ${GPUTAP_CUDA_FOLDERS}
    PATH_SUFFIXES lib64 lib REQUIRED)
  find_path(GPUTAP_CUDA_INCLUDE cuda.h HINTS ${GPUTAP_CUDA_FOLDERS} PATH_SUFFIXES include REQUIRED)

  # Without a GPU, PTX is all that is run. nvcc has one front end up to sm_90 and another from
  # sm_100 on.
  set(gpu_command_cuda ${GPUTAP_CUDA_COMPILER})
  foreach(architecture 90 100)
    if(GPUTAP_NVCC_KNOWS MATCHES "compute_${architecture}\n")
      list(APPEND gpu_command_cuda
        -gencode=arch=compute_${architecture},code=compute_${architecture})
      list(APPEND GPUTAP_PTX_TARGETS sm_${architecture})
    endif()
  endforeach()
  if(GPUTAP_GPU_CHECK)
    set(gpu_command_cuda ${GPUTAP_CUDA_COMMAND})
  endif()
  list(APPEND gpu_command_cuda --no-compress)
endif()

if(GPUTAP_HIP_COMMAND)
  list(APPEND GPUTAP_GPU_BACKENDS hip)
  set(gpu_runtime_hip ${GPUTAP_HIP_RUNTIME})
  set(gpu_command_hip ${GPUTAP_HIP_COMPILER} --offload-arch=gfx942)
  if(GPUTAP_GPU_CHECK)
    set(gpu_command_hip ${GPUTAP_HIP_COMMAND})
  endif()
endif()

foreach(backend IN LISTS GPUTAP_GPU_BACKENDS)
  set(objects)
  gputap_compile_for_gpu(objects ${backend}_tests "${gpu_command_${backend}}"
    ${GPUTAP_KERNEL_SOURCES} kernels/launch_gpu.cu)
  add_library(gpu_kernels_${backend} STATIC ${objects})
  target_link_libraries(gpu_kernels_${backend} PUBLIC
    gputap_kernels_host ${gpu_runtime_${backend}} stdc++ m)
  target_link_options(gpu_kernels_${backend} INTERFACE LINKER:--enable-new-dtags)
  set_target_properties(gpu_kernels_${backend} PROPERTIES LINKER_LANGUAGE C)
endforeach()

# add_ptx_test(NAME "VARIABLE=VALUE;..." COMMAND...) runs a CUDA program on the stand-in.
function(add_ptx_test name variables)
  add_test(NAME ptx_${name} COMMAND ${ARGN})
  set_tests_properties(ptx_${name} PROPERTIES
    ENVIRONMENT "LD_LIBRARY_PATH=${GPUTAP_STAND_IN_PATH};${variables}")
endfunction()
