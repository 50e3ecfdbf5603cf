set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_executable(doctor_trace_writer trace_writer.c)
target_link_libraries(doctor_trace_writer PRIVATE gputap_core)

add_executable(doctor_stalling_job stalling_job.c)
target_link_libraries(doctor_stalling_job PRIVATE gputap Threads::Threads)

add_library(doctor_odd_nccl MODULE odd_nccl.c)
set_target_properties(doctor_odd_nccl PROPERTIES C_VISIBILITY_PRESET default
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

if(TARGET gputap_mpi)
  add_executable(doctor_mpi_job mpi_job.c)
  target_link_libraries(doctor_mpi_job PRIVATE MPI::MPI_C)
endif()
