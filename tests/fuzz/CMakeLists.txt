add_library(fuzzers STATIC commands.c config.c fuzzer.c gtap.c json.c mutate.c pool.c samples.c)
target_link_libraries(fuzzers PUBLIC test_rig)

if(NOT GPUTAP_SANITIZE STREQUAL thread)
  add_unit_test(fuzz_seeded seeded.c)
  target_link_libraries(test_fuzz_seeded PRIVATE fuzzers)
endif()

# Every build compiles it, but only the fuzz preset has libFuzzer.
add_library(fuzz_entry_points OBJECT libfuzzer.c)
target_link_libraries(fuzz_entry_points PUBLIC fuzzers)
if(GPUTAP_SANITIZE MATCHES fuzzer)
  add_executable(fuzz)
  target_link_libraries(fuzz PRIVATE fuzz_entry_points gputap_core)
  set_target_properties(fuzz PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
endif()
