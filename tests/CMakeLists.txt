include_directories(.)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_library(test_rig STATIC support/random_writers.c support/rig.c support/world.c)
target_include_directories(test_rig PUBLIC . ${PROJECT_SOURCE_DIR}/host ${PROJECT_SOURCE_DIR}/include)

file(GLOB pipeline_sources CONFIGURE_DEPENDS support/pipelines/*.c)
add_library(test_pipelines STATIC ${pipeline_sources})
target_include_directories(test_pipelines PUBLIC .)
target_link_libraries(test_pipelines PUBLIC gputap_core m)

add_library(shifted_clock MODULE support/shifted_clock.c)
target_link_libraries(shifted_clock PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
set_target_properties(shifted_clock PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

function(add_unit_test name source)
  add_executable(test_${name} ${source})
  target_link_libraries(test_${name} PRIVATE gputap_core gputap_kernels test_rig found::cmocka)
  add_test(NAME ${name} COMMAND test_${name})
endfunction()

# These folders mirror host/. Each file in them is a test program, named after its path.
set(unit_folders analysis backend base device event export gtap import job kernels monitor report
  runtime source system)
list(TRANSFORM unit_folders APPEND /*.c OUTPUT_VARIABLE patterns)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}
  ${patterns} device/*.cpp)
if(GPUTAP_SANITIZE STREQUAL thread)
  # These run on one thread.
  list(FILTER sources EXCLUDE REGEX "^(analysis|base|backend|export|report/html|source/hip)/")
  list(FILTER sources EXCLUDE REGEX "^source/lane/(accumulated|chunks|full_pool|half_arrived|lanes)")
  list(FILTER sources EXCLUDE REGEX "^source/lane/(kernel_names|named_sites|properties|self_time)")
  list(FILTER sources EXCLUDE REGEX "^source/lane/(stamps|stray_stores)")
endif()
foreach(source IN LISTS sources)
  cmake_path(REMOVE_EXTENSION source OUTPUT_VARIABLE name)
  string(REPLACE / _ name ${name})
  add_unit_test(${name} ${source})
  if(source MATCHES "^analysis/")
    target_link_libraries(test_${name} PRIVATE test_pipelines)
  endif()
endforeach()

foreach(part verdict/pool_choice gemm/matrices)
  cmake_path(GET part FILENAME name)
  add_unit_test(bench_${name} bench/${name}.c)
  target_sources(test_bench_${name} PRIVATE ${PROJECT_SOURCE_DIR}/bench/gpu/${part}.c)
  target_include_directories(test_bench_${name} PRIVATE ${PROJECT_SOURCE_DIR}/bench/gpu)
endforeach()

# One stand-in, under the names of NVML and of the driver whose presence has NVML opened.
foreach(name nvidia-ml cuda)
  add_library(monitor_${name} SHARED stand_in/nvml.c)
  target_include_directories(monitor_${name} PRIVATE ${PROJECT_SOURCE_DIR}/host)
  set_target_properties(monitor_${name} PROPERTIES OUTPUT_NAME ${name} SUFFIX .so.1
    C_VISIBILITY_PRESET default LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/nvml)
  add_dependencies(test_system_gpus monitor_${name})
endforeach()
target_compile_definitions(test_system_gpus PRIVATE STAND_INS="${CMAKE_CURRENT_BINARY_DIR}/nvml")

add_unit_test(device_macros_disabled device/macros.c)
target_compile_definitions(test_device_macros_disabled PRIVATE GPUTAP_DISABLE)

# Each GPU back end runs against a stand-in that has the real library's name.
foreach(backend IN LISTS GPUTAP_GPU_BACKENDS)
  string(TOUPPER ${backend} capitals)
  add_unit_test(backend_${backend} stand_in/back_end.c)
  target_compile_definitions(test_backend_${backend} PRIVATE BACKEND=GT_BACKEND_${capitals}
    ${capitals}_STAND_IN)
  target_link_libraries(test_backend_${backend} PRIVATE stand_in_${backend})
endforeach()

# The build compares gputap's own declarations with the headers.
function(compare_declarations name)
  add_library(vendor_api_${name} OBJECT ${PROJECT_SOURCE_DIR}/tests/vendor_api/${name}.cpp)
  target_compile_features(vendor_api_${name} PRIVATE cxx_std_17)
  target_compile_definitions(vendor_api_${name} PRIVATE __HIP_PLATFORM_AMD__ OMPI_SKIP_MPICXX)
  target_include_directories(vendor_api_${name} PRIVATE
    ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/host ${PROJECT_SOURCE_DIR}/include)
  target_include_directories(vendor_api_${name} SYSTEM PRIVATE ${ARGN})
endfunction()

foreach(backend IN LISTS GPUTAP_GPU_BACKENDS)
  string(TOUPPER ${backend} capitals)
  compare_declarations(${backend} ${GPUTAP_${capitals}_INCLUDE})
endforeach()

foreach(job traced_job joined_job ending_job)
  add_executable(${job} cli/${job}.c)
  target_link_libraries(${job} PRIVATE gputap Threads::Threads)
endforeach()

add_executable(growing_job limits/growing_job.c)
target_link_libraries(growing_job PRIVATE gputap)

add_subdirectory(doctor)
# It has the private parts too, so that it can post any note.
add_executable(scripted_job cli/scripted_job.c)
target_link_libraries(scripted_job PRIVATE gputap_core)

add_executable(lane_trace cli/lane_trace.c)
target_link_libraries(lane_trace PRIVATE gputap_core)

add_executable(kernel_trace cli/kernel_trace.c)
target_link_libraries(kernel_trace PRIVATE gputap_core)

add_executable(stream_trace cli/stream_trace.c)
target_link_libraries(stream_trace PRIVATE gputap_core)

add_executable(every_item package/every_item.c)
target_link_libraries(every_item PRIVATE gputap_core)

add_subdirectory(fuzz)
add_subdirectory(inject)
add_subdirectory(nccl)
add_subdirectory(new_source)
add_subdirectory(faults)

if(TARGET gputap_mpi)
  set(mpiexec ${MPIEXEC_EXECUTABLE})
  add_executable(mpi_job mpi/job.c mpi/job_calls.c mpi/job_communicators.c)
  target_link_libraries(mpi_job PRIVATE MPI::MPI_C Threads::Threads)
endif()

find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)
list(JOIN GPUTAP_CUDA_COMMAND " " cuda_command)
list(JOIN GPUTAP_HIP_COMMAND " " hip_command)

if(GPUTAP_CUDA_COMMAND)
  find_program(GPUTAP_NVDISASM nvdisasm HINTS ${nvcc_folder})
endif()
if(NOT GPUTAP_NVDISASM)
  set(GPUTAP_NVDISASM "")
endif()

file(GLOB scripts CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */test_*.py)
if(GPUTAP_SANITIZE)
  # A program built the ordinary way cannot load a sanitized library, and the rest run none of it.
  set(sanitized "^cli/|^nccl/test_hosts|^package/test_stored")
  if(GPUTAP_SANITIZE MATCHES address)
    string(APPEND sanitized "|^import/test_(folders|operators)")
  endif()
  list(FILTER scripts INCLUDE REGEX "${sanitized}")
endif()

foreach(script IN LISTS scripts)
  string(REGEX REPLACE "(.*)/test_(.*)\\.py" "\\1_\\2" name ${script})
  add_test(NAME ${name} COMMAND Python3::Interpreter -B -m support.run ${script}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_property(TEST ${name} PROPERTY SKIP_RETURN_CODE 77)
  set_property(TEST ${name} PROPERTY ENVIRONMENT TEST_BUILD=${PROJECT_BINARY_DIR}
    "TEST_CUDA_COMMAND=${cuda_command}" "TEST_HIP_COMMAND=${hip_command}"
    TEST_NVDISASM=${GPUTAP_NVDISASM} TEST_CUDA_INCLUDE=${GPUTAP_CUDA_INCLUDE}
    TEST_HIP_INCLUDE=${GPUTAP_HIP_INCLUDE} TEST_CUPTI=${GPUTAP_CUPTI}
    TEST_CUPTI_INCLUDE=${GPUTAP_CUPTI_INCLUDE}
    TEST_MPIEXEC=${mpiexec})
endforeach()

if(TEST faults_soak)
  set_tests_properties(faults_soak PROPERTIES TIMEOUT 1200) # for its long form
endif()

# The longest start first.
foreach(name targets_machine_code gpu_bundle package_install dsls_triton dsls_triton_oldest)
  if(TEST ${name})
    set_tests_properties(${name} PROPERTIES COST 100)
  endif()
endforeach()

# Their promises are about time, so each gets the machine to itself.
foreach(name cli_killed nccl_long_jobs inject_cupti real_nccl_plugin)
  if(TEST ${name})
    set_tests_properties(${name} PROPERTIES RUN_SERIAL ON)
  endif()
endforeach()

add_executable(example_threads ${PROJECT_SOURCE_DIR}/examples/threads.c)
target_link_libraries(example_threads PRIVATE gputap Threads::Threads)
