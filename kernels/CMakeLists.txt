set(kernels decode.c allreduce.c actors.c pipeline.c)

add_library(gputap_kernels_host OBJECT run.c decode_reference.c pipeline_reference.c)
target_include_directories(gputap_kernels_host PUBLIC . ${PROJECT_SOURCE_DIR}/include)

add_library(gputap_kernels STATIC ${kernels} launch_cpu.c)
target_link_libraries(gputap_kernels PUBLIC gputap_kernels_host Threads::Threads m)

# The same sources through a GPU compiler, as a module that `gputap demo` opens.
function(add_gpu_module backend command)
  gputap_compile_for_gpu(objects ${backend} "${command}" ${kernels} launch_gpu.cu)
  add_library(gputap_demo_${backend} MODULE ${objects})
  target_link_libraries(gputap_demo_${backend} PRIVATE gputap_kernels_host ${ARGN} stdc++ m)
  target_link_options(gputap_demo_${backend} PRIVATE LINKER:-z,defs)
  set_target_properties(gputap_demo_${backend} PROPERTIES
    PREFIX "" OUTPUT_NAME demo-${backend} LINKER_LANGUAGE C INSTALL_RPATH_USE_LINK_PATH ON
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${GPUTAP_MODULE_DIR})
  install(TARGETS gputap_demo_${backend} DESTINATION ${GPUTAP_MODULE_DIR}
    COMPONENT gputap-demo-${backend})
endfunction()

if(GPUTAP_CUDA_COMMAND)
  add_gpu_module(cuda "${GPUTAP_CUDA_COMMAND}"
    ${GPUTAP_CUDA_RUNTIME} Threads::Threads ${CMAKE_DL_LIBS} rt)
endif()
if(GPUTAP_HIP_COMMAND)
  add_gpu_module(hip "${GPUTAP_HIP_COMMAND}" ${GPUTAP_HIP_RUNTIME})
endif()
