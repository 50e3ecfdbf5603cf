# The GPU benchmarks: gpu/NAME/bench for each kind of GPU, gpu/cuda/copier and gpu/cuda/gemm, and
# gpu/verdict, which judges their figures.
add_executable(gpu_verdict verdict/main.c verdict/figures.c verdict/pool_choice.c)
target_link_libraries(gpu_verdict PRIVATE found::cjson m)
set_target_properties(gpu_verdict PROPERTIES OUTPUT_NAME verdict
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/gpu)

# add_gpu_benchmark(BACKEND NAME SOURCE...) makes the target BACKEND_NAME.
function(add_gpu_benchmark backend name)
  add_executable(${backend}_${name} ${ARGN})
  target_link_libraries(${backend}_${name} PRIVATE gputap_core gpu_bench_${backend})
  set_target_properties(${backend}_${name} PROPERTIES OUTPUT_NAME ${name}
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/gpu/${backend})
endfunction()

# The demo kernels are built twice more: untraced, and with the plain tracer that is the baseline.
set(untraced_flags -DGPUTAP_DISABLE)
set(buffered_flags -DGPUTAP_DISABLE -include ${CMAKE_CURRENT_SOURCE_DIR}/as_buffer_tracer.h)

foreach(backend IN LISTS GPUTAP_GPU_BACKENDS)
  set(objects)
  gputap_compile_for_gpu(objects ${backend} "${gpu_command_${backend}}" loops.cu)
  add_library(gpu_bench_${backend} STATIC program.c results.c comparison.c ${objects})
  target_include_directories(gpu_bench_${backend} PRIVATE
    ${PROJECT_SOURCE_DIR}/host ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(gpu_bench_${backend} PUBLIC gpu_kernels_${backend})

  set(objects)
  gputap_compile_for_gpu(objects ${backend} "${gpu_command_${backend}}"
    launch.cu megakernel.cu streaming.cu transport.cu)
  foreach(build untraced buffered)
    gputap_compile_for_gpu(objects ${backend}_${build}
      "${gpu_command_${backend}};${${build}_flags};-DWORKLOAD_PREFIX=${build}_"
      ${GPUTAP_KERNEL_SOURCES})
  endforeach()
  add_gpu_benchmark(${backend} bench main.c overhead.c live.c ${objects})
  target_link_libraries(${backend}_bench PRIVATE gputap_kernels_host)
endforeach()

if(NOT cuda IN_LIST GPUTAP_GPU_BACKENDS)
  return()
endif()

set(objects)
gputap_compile_for_gpu(objects copier "${gpu_command_cuda}" copier/kernels.cu)
add_gpu_benchmark(cuda copier copier/main.c copier/copier.c copier/hindrances.c ${objects})
target_include_directories(cuda_copier SYSTEM PRIVATE ${GPUTAP_CUDA_INCLUDE})

# `./dev toolchains` installs CUTLASS's headers, and the bundle carries them. No other copy is
# looked for, since the wrapper is written for that one version.
find_path(GPUTAP_CUTLASS_INCLUDE cutlass/cutlass.h NO_DEFAULT_PATH PATHS
  ${PROJECT_SOURCE_DIR}/build/bundle/cutlass/include
  ${PROJECT_SOURCE_DIR}/build/tools/cutlass/cutlass_library/source/include)
if(NOT GPUTAP_CUTLASS_INCLUDE)
  message(NOTICE "gputap: no CUTLASS, so the GEMM benchmark and its test are left out. "
    "./dev toolchains installs it.")
  return()
endif()

# With assertions, ptxas serialises wgmma. The program carries its PTX for the test to assemble.
set(command ${GPUTAP_CUDA_COMPILER} -std=c++20 -DNDEBUG --expt-relaxed-constexpr --no-compress
  -isystem ${GPUTAP_CUTLASS_INCLUDE}
  -gencode=arch=compute_90a,code=sm_90a -gencode=arch=compute_90a,code=compute_90a)
set(objects)
gputap_compile_for_gpu(objects gemm "${command}" gemm/kernels.cu)
add_gpu_benchmark(cuda gemm gemm/main.c gemm/matrices.c ${objects})
target_include_directories(cuda_gemm SYSTEM PRIVATE ${GPUTAP_CUDA_INCLUDE})

# It takes a minute to compile, so the check asks for it only where it can run.
set_target_properties(cuda_gemm PROPERTIES EXCLUDE_FROM_ALL ${GPUTAP_GPU_CHECK})
