add_executable(bench_drain drain.c)
target_link_libraries(bench_drain PRIVATE gputap_core test_rig)

add_executable(bench_memory memory.c)
target_link_libraries(bench_memory PRIVATE gputap Threads::Threads)
