# gpu/NAME/nccl_sweep and nccl_loop, for each kind of GPU whose NCCL or RCCL is found. A wheel from
# PyPI lies beside the toolkit's wheels, or where `./dev toolchains` put it.
set(cuda_header nccl.h)
set(cuda_libraries nccl libnccl.so.2)
set(cuda_folders $ENV{NCCL_HOME} ${GPUTAP_CUDA_FOLDERS} ${nvcc_folder}/../../nccl
  ${PROJECT_SOURCE_DIR}/build/tools/nvidia/nccl)
set(hip_header rccl/rccl.h)
set(hip_libraries rccl)
set(hip_folders $ENV{ROCM_PATH} /opt/rocm)

foreach(backend IN LISTS GPUTAP_GPU_BACKENDS)
  string(TOUPPER ${backend} capitals)
  find_path(sweep_include_${backend} ${${backend}_header} HINTS ${${backend}_folders}
    PATH_SUFFIXES include)
  find_library(sweep_library_${backend} NAMES ${${backend}_libraries} NAMES_PER_DIR
    HINTS ${sweep_include_${backend}}/.. PATH_SUFFIXES lib64 lib)
  if(NOT sweep_include_${backend} OR NOT sweep_library_${backend})
    continue()
  endif()

  # Older ones tell a profiler nothing of their kernels.
  file(STRINGS ${sweep_include_${backend}}/${${backend}_header} line
    REGEX "define NCCL_VERSION_CODE")
  string(REGEX MATCH "[0-9]+" sweep_version_${backend} "${line}")
  if(NOT sweep_version_${backend} GREATER_EQUAL 22600)
    continue()
  endif()

  foreach(program sweep loop)
    set(target ${backend}_nccl_${program})
    add_executable(${target} ${program}.c job.c)
    target_include_directories(${target} PRIVATE .. ${PROJECT_SOURCE_DIR}/host)
    target_include_directories(${target} SYSTEM PRIVATE
      ${sweep_include_${backend}} ${GPUTAP_${capitals}_INCLUDE})
    target_compile_definitions(${target} PRIVATE $<$<STREQUAL:${backend},hip>:__HIP_PLATFORM_AMD__>)
    target_link_libraries(${target} PRIVATE ${sweep_library_${backend}} ${gpu_runtime_${backend}})
    target_link_options(${target} PRIVATE LINKER:--enable-new-dtags)
    set_target_properties(${target} PROPERTIES OUTPUT_NAME nccl_${program}
      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/gpu/${backend})
  endforeach()
endforeach()

# With stand_in/ on its library path, the same program runs the real libnccl with no GPU. That takes
# one build's private layouts, and its symbol table.
if(TARGET cuda_nccl_sweep AND CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64
    AND sweep_version_cuda EQUAL 22809 AND GPUTAP_CUDART_NAME STREQUAL libcudart.so.13)
  execute_process(COMMAND ${CMAKE_NM} ${sweep_library_cuda} OUTPUT_VARIABLE symbols ERROR_QUIET)
endif()

# CUDA 12 has this function under another name.
if(symbols MATCHES " cudaGetDeviceProperties\n")
  add_stand_in(nvml libnvidia-ml.so.1 stand_in ${GPUTAP_CUDA_INCLUDE} nvml.c)
  add_stand_in(nccl_runtime ${GPUTAP_CUDART_NAME} stand_in
    "${sweep_include_cuda};${GPUTAP_CUDA_INCLUDE}"
    runtime.c graph.c kernel.c redirect.c ../stand_in/stand_in.c ../stand_in/timer.c)
  target_link_libraries(stand_in_nccl_runtime PRIVATE ${sweep_library_cuda} ${CMAKE_DL_LIBS})
  target_link_options(stand_in_nccl_runtime PRIVATE LINKER:--default-symver)

  # The plugin with only an older version of the interface, to which the real NCCL then adapts.
  foreach(version 1 2 3 4)
    add_library(nccl_only_v${version} MODULE one_version.c)
    target_include_directories(nccl_only_v${version} PRIVATE ${PROJECT_SOURCE_DIR}/host)
    target_compile_definitions(nccl_only_v${version} PRIVATE VERSION=${version}
      SYMBOL=ncclProfiler_v${version})
    target_link_libraries(nccl_only_v${version} PRIVATE gputap)
    target_link_options(nccl_only_v${version} PRIVATE LINKER:-z,nodelete)
    set_target_properties(nccl_only_v${version} PROPERTIES
      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  endforeach()
endif()
