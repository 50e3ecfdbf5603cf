add_library(bench_figures STATIC figures.c)
target_include_directories(bench_figures PUBLIC ${PROJECT_SOURCE_DIR}/host)
target_link_libraries(bench_figures PUBLIC found::cjson)

add_library(bench_piped_rig STATIC piped_rig.c)
target_link_libraries(bench_piped_rig PUBLIC test_rig found::zstd)

foreach(name drain trace_file delay)
  add_executable(bench_${name} ${name}.c)
  target_link_libraries(bench_${name} PRIVATE gputap_core bench_piped_rig bench_figures)
endforeach()

add_executable(bench_memory memory.c)
target_link_libraries(bench_memory PRIVATE gputap Threads::Threads)

add_executable(bench_host_span host_span.c lttng_peer.c)
target_link_libraries(bench_host_span PRIVATE gputap bench_figures ${CMAKE_DL_LIBS})

add_library(bench_lttng_spans MODULE EXCLUDE_FROM_ALL lttng_spans.c)
set_target_properties(bench_lttng_spans PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
find_library(GPUTAP_LTTNG_LIBRARY lttng-ust)
if(EXISTS "${GPUTAP_LTTNG_LIBRARY}")
  target_compile_definitions(bench_lttng_spans PRIVATE HAS_LTTNG)
  target_include_directories(bench_lttng_spans PRIVATE .)
  target_link_libraries(bench_lttng_spans PRIVATE ${GPUTAP_LTTNG_LIBRARY} ${CMAKE_DL_LIBS})
  set(lttng_module $<TARGET_FILE:bench_lttng_spans>)
  add_dependencies(bench_host_span bench_lttng_spans)
endif()
target_compile_definitions(bench_host_span PRIVATE LTTNG_MODULE="${lttng_module}")

add_library(bench_idle_plugin MODULE idle_plugin.c)
target_include_directories(bench_idle_plugin PRIVATE ${PROJECT_SOURCE_DIR}/tests)
set_target_properties(bench_idle_plugin PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_executable(bench_nccl nccl.c)
target_link_libraries(bench_nccl PRIVATE nccl_host bench_figures)
target_compile_definitions(bench_nccl PRIVATE GPUTAP_PROGRAM="$<TARGET_FILE:gputap_program>"
  GPUTAP_PLUGIN="$<TARGET_FILE:gputap_nccl>" IDLE_PLUGIN="$<TARGET_FILE:bench_idle_plugin>")
add_dependencies(bench_nccl gputap_program gputap_nccl bench_idle_plugin)

add_executable(bench_views views.c)
target_link_libraries(bench_views PRIVATE gputap_core)

add_executable(bench_operations operations.c)
target_link_libraries(bench_operations PRIVATE gputap_core bench_figures)

add_executable(bench_what_if what_if.c)
target_link_libraries(bench_what_if PRIVATE test_pipelines gputap_core)

add_executable(bench_replay_cost replay_cost.c)
target_link_libraries(bench_replay_cost PRIVATE gputap_core bench_figures)
target_compile_definitions(bench_replay_cost PRIVATE GPUTAP_PROGRAM="$<TARGET_FILE:gputap_program>")
add_dependencies(bench_replay_cost gputap_program)

add_executable(bench_many_spans many_spans.c)
target_link_libraries(bench_many_spans PRIVATE gputap_core)
