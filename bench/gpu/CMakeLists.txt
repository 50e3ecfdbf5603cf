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

# The three kernels are built twice more: untraced, and with the plain tracer that is the baseline.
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
