# Each C file is a test program, built for each kind of GPU into gpu/NAME/. `./dev gpu-check` runs
# them on a real one, and CTest runs CUDA's through their PTX.
file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.c)
list(TRANSFORM sources REPLACE "\\.c$" "" OUTPUT_VARIABLE names)

foreach(backend IN LISTS GPUTAP_GPU_BACKENDS)
  set(objects)
  gputap_compile_for_gpu(objects ${backend} "${gpu_command_${backend}}" script.cu)
  add_library(gpu_script_${backend} STATIC ${objects})
  target_link_libraries(gpu_script_${backend} PUBLIC gpu_kernels_${backend})
  set_target_properties(gpu_script_${backend} PROPERTIES LINKER_LANGUAGE C)

  # It links the shared library, as a user's program does, for `gputap run` to share.
  set(objects)
  gputap_compile_for_gpu(objects ${backend} "${gpu_command_${backend}}" activity.cu)
  add_executable(${backend}_activity ${objects})
  target_link_libraries(${backend}_activity PRIVATE gputap ${gpu_runtime_${backend}} stdc++)
  target_link_options(${backend}_activity PRIVATE LINKER:--enable-new-dtags)
  set_target_properties(${backend}_activity PROPERTIES OUTPUT_NAME activity LINKER_LANGUAGE C
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/gpu/${backend})

  # This one links nothing of gputap's. Its many names are slow to compile, so CTest runs it only in
  # its rehearsal of the check.
  if(GPUTAP_GPU_CHECK)
    set(objects)
    gputap_compile_for_gpu(objects ${backend} "${gpu_command_${backend}}" default_tap.cu)
    foreach(unit 1 2)
      gputap_compile_for_gpu(objects ${backend}_${unit} "${gpu_command_${backend}};-DUNIT=${unit}"
        many_names.cu)
    endforeach()
    add_executable(${backend}_default_tap ${objects})
    target_link_libraries(${backend}_default_tap PRIVATE ${gpu_runtime_${backend}} stdc++)
    target_link_options(${backend}_default_tap PRIVATE LINKER:--enable-new-dtags)
    set_target_properties(${backend}_default_tap PROPERTIES OUTPUT_NAME default_tap
      LINKER_LANGUAGE C RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/gpu/${backend})
  endif()

  foreach(name IN LISTS names)
    add_executable(${backend}_${name} ${name}.c)
    target_include_directories(${backend}_${name} PRIVATE ..)
    target_link_libraries(${backend}_${name} PRIVATE
      gputap_core gputap_kernels_host gpu_script_${backend} found::cmocka)
    set_target_properties(${backend}_${name} PROPERTIES OUTPUT_NAME test_${name}
      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/gpu/${backend})
  endforeach()
endforeach()

if(NOT GPUTAP_TESTS)
  return()
endif()

foreach(target IN LISTS GPUTAP_PTX_TARGETS)
  foreach(name IN LISTS names)
    add_ptx_test(${name}_${target} STAND_IN_TARGET=${target} cuda_${name})
  endforeach()
endforeach()

if(GPUTAP_PTX_TARGETS)
  add_library(cuda_demo_module MODULE)
  target_link_libraries(cuda_demo_module PRIVATE gputap_kernels_host gpu_kernels_cuda)
  set_target_properties(cuda_demo_module PROPERTIES PREFIX "" OUTPUT_NAME demo-cuda
    LINKER_LANGUAGE C LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/gpu/cuda)

  set(coarse STAND_IN_TICK_NS=1000)
  add_ptx_test(times_fast_and_coarse "STAND_IN_DRIFT_PPM=100;${coarse}" cuda_times)
  add_ptx_test(times_slow_and_wrapping "STAND_IN_DRIFT_PPM=-100;STAND_IN_WRAP_MS=50" cuda_times)
  add_ptx_test(stopped_host_wrapping "STAND_IN_WRAP_MS=50;${coarse}" cuda_stopped_host)
endif()
