# Each stand-in has its real library's name, in a folder for its vendor.
function(add_stand_in name file folder include)
  add_library(stand_in_${name} SHARED ${ARGN})
  target_include_directories(stand_in_${name} PRIVATE .. ${PROJECT_SOURCE_DIR}/host)
  target_include_directories(stand_in_${name} SYSTEM PRIVATE ${include})
  target_compile_definitions(stand_in_${name} PRIVATE __HIP_PLATFORM_AMD__)
  set_target_properties(stand_in_${name} PROPERTIES PREFIX "" SUFFIX "" OUTPUT_NAME ${file}
    C_VISIBILITY_PRESET default LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${folder})
  target_link_libraries(stand_in_${name} PRIVATE Threads::Threads ${CMAKE_DL_LIBS} m)
endfunction()

file(GLOB ptx CONFIGURE_DEPENDS ../ptx/*.c)
set(common stand_in.c stream.c timer.c tool.c ${ptx}
  ${PROJECT_SOURCE_DIR}/host/base/held.c
  ${PROJECT_SOURCE_DIR}/host/base/table.c ${PROJECT_SOURCE_DIR}/host/base/vector.c)

if(cuda IN_LIST GPUTAP_GPU_BACKENDS)
  add_stand_in(cuda libcuda.so.1 cuda ${GPUTAP_CUDA_INCLUDE} cuda.c cuda_events.c cuda_modules.c
    ${common})
  add_stand_in(cudart ${GPUTAP_CUDART_NAME} cuda ${GPUTAP_CUDA_INCLUDE} cuda_runtime.c)
  target_link_libraries(stand_in_cudart PRIVATE stand_in_cuda)
  target_link_options(stand_in_cudart PRIVATE LINKER:--default-symver)

  add_stand_in(dsl libcuda.so.1 dsl ${GPUTAP_CUDA_INCLUDE} cuda.c cuda_events.c cuda_modules.c
    dsl_runtime.c proton_calls.c ${common})

  find_path(GPUTAP_CUPTI_INCLUDE cupti.h HINTS ${GPUTAP_CUDA_FOLDERS}
    PATH_SUFFIXES include extras/CUPTI/include)
  string(REPLACE cudart cupti cupti_name ${GPUTAP_CUDART_NAME})
  find_library(GPUTAP_CUPTI ${cupti_name} HINTS ${GPUTAP_CUDA_FOLDERS}
    PATH_SUFFIXES lib64 lib extras/CUPTI/lib64)
  if(GPUTAP_CUPTI_INCLUDE AND GPUTAP_CUPTI)
    add_stand_in(cupti ${cupti_name} cuda "${GPUTAP_CUDA_INCLUDE};${GPUTAP_CUPTI_INCLUDE}"
      cupti.c cupti_activity.c)
    target_compile_definitions(stand_in_cupti PRIVATE REAL_CUPTI="${GPUTAP_CUPTI}")
    target_link_libraries(stand_in_cupti PRIVATE stand_in_cuda ${CMAKE_DL_LIBS})
    target_link_options(stand_in_cupti PRIVATE LINKER:-Bsymbolic) # as the real one is linked
  endif()
endif()
if(hip IN_LIST GPUTAP_GPU_BACKENDS)
  add_stand_in(hip libamdhip64.so hip ${GPUTAP_HIP_INCLUDE} hip.c hip_modules.c hip_timeline.c
    hip_work.c ${common})

  # Each folder is an installation of ROCm: one with rocprofiler-sdk, and one without.
  add_stand_in(hsa libhsa-runtime64.so.1 rocm "" hsa.c)
  add_stand_in(hsa_alone libhsa-runtime64.so.1 rocm_without_sdk "" hsa.c)
  find_path(GPUTAP_ROCPROFILER_INCLUDE rocprofiler-sdk/fwd.h NO_DEFAULT_PATH
    PATHS ${PROJECT_SOURCE_DIR}/build/tools/triton-3.9.0/triton/backends/amd/include)
  if(GPUTAP_ROCPROFILER_INCLUDE)
    add_stand_in(rocprofiler librocprofiler-sdk.so.1 rocm ${GPUTAP_ROCPROFILER_INCLUDE} rocprofiler.c)
  endif()
endif()
