# The stand-in for the C library would fight a sanitizer's for the same functions.
if(GPUTAP_SANITIZE)
  return()
endif()
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_executable(troubled_job troubled_job.c troubles.c)
target_include_directories(troubled_job PRIVATE .. ${PROJECT_SOURCE_DIR}/host)
target_link_libraries(troubled_job PRIVATE gputap nccl_host Threads::Threads ${CMAKE_DL_LIBS})
target_compile_definitions(troubled_job PRIVATE PLUGIN="$<TARGET_FILE:gputap_nccl>")
add_dependencies(troubled_job gputap_nccl)

add_executable(dying_job dying_job.c deaths.c)
target_include_directories(dying_job PRIVATE .. ${PROJECT_SOURCE_DIR}/host)
target_link_libraries(dying_job PRIVATE gputap Threads::Threads)

# One for each vendor, since their stand-ins cannot share a process.
if(TARGET gputap_mpi AND GPUTAP_NVTX_INCLUDE AND TARGET stand_in_cupti AND TARGET stand_in_hip)
  foreach(backend cuda hip)
    string(TOUPPER ${backend} capitals)
    add_executable(soak_${backend} soak.c)
    target_compile_definitions(soak_${backend} PRIVATE SOAK_${capitals} __HIP_PLATFORM_AMD__
      PLUGIN="$<TARGET_FILE:gputap_nccl>")
    target_include_directories(soak_${backend} SYSTEM PRIVATE
      ${GPUTAP_NVTX_INCLUDE} ${GPUTAP_${capitals}_INCLUDE})
    target_link_libraries(soak_${backend} PRIVATE gputap nccl_host MPI::MPI_C)
  endforeach()
  target_link_libraries(soak_cuda PRIVATE stand_in_cudart)
  target_link_libraries(soak_hip PRIVATE stand_in_hip)
endif()
