# The calls of a profiler plugin's host, which the benchmark makes too.
add_library(nccl_host STATIC enqueue.c host.c proxy.c)
target_include_directories(nccl_host PUBLIC .. ${PROJECT_SOURCE_DIR}/host)
target_link_libraries(nccl_host PUBLIC Threads::Threads ${CMAKE_DL_LIBS})

add_executable(nccl_replay allocations.c caller.c ledger.c odd_calls.c options.c progress.c replay.c
  simulation.c)
target_link_libraries(nccl_replay PRIVATE nccl_host)
if(GPUTAP_SANITIZE)
  target_compile_definitions(nccl_replay PRIVATE SANITIZED)
endif()
set_target_properties(nccl_replay PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_executable(nccl_quirks quirks.c)
target_link_libraries(nccl_quirks PRIVATE nccl_host)
set_target_properties(nccl_quirks PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
