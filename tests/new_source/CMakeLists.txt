# Shows that a source is one folder and one row. The test is built from the library's own objects,
# this folder, and a copy of the table of sources to which the row and its #include are added.
set(table ${PROJECT_SOURCE_DIR}/host/runtime/sources.c)
set(table_start "static const struct source_type table[] = {")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${table})

file(READ ${table} text)
string(REPLACE "${table_start}" "#include \"new_source/ticker.h\"\n${table_start} TICKER_ROW,"
  text "${text}")
file(CONFIGURE OUTPUT sources.c CONTENT "@text@" @ONLY)

add_executable(test_new_source test.c ticker.c ${CMAKE_CURRENT_BINARY_DIR}/sources.c
  "$<FILTER:$<TARGET_OBJECTS:gputap_core>,EXCLUDE,/runtime/sources\\.c>")
target_include_directories(test_new_source PRIVATE
  $<TARGET_PROPERTY:gputap_core,INTERFACE_INCLUDE_DIRECTORIES>)
target_link_libraries(test_new_source PRIVATE
  $<TARGET_PROPERTY:gputap_core,INTERFACE_LINK_LIBRARIES> found::cmocka)
target_link_options(test_new_source PRIVATE $<TARGET_PROPERTY:gputap_core,INTERFACE_LINK_OPTIONS>)
add_test(NAME new_source COMMAND test_new_source)
