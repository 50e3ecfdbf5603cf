gputap_find_library(cjson cjson/cJSON.h)
gputap_find_library(zstd zstd.h)
gputap_find_library(z zlib.h)

# Everything below the command line. The program and the tests link it whole, private parts too.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.c)
list(FILTER sources EXCLUDE REGEX "^(cli|plugin|preload)/")
add_library(gputap_core OBJECT ${sources})
target_include_directories(gputap_core PUBLIC . ${PROJECT_SOURCE_DIR}/include)
target_compile_definitions(gputap_core PRIVATE GPUTAP_VERSION="${PROJECT_VERSION}")
target_link_libraries(gputap_core PUBLIC
  found::cjson found::zstd found::z Threads::Threads ${CMAKE_DL_LIBS} m)

# The library's allocations go through base/heap.c.
set(heap_wraps malloc calloc aligned_alloc realloc reallocarray free)
list(TRANSFORM heap_wraps PREPEND --wrap=)
list(JOIN heap_wraps , joined_wraps)
target_link_options(gputap_core INTERFACE LINKER:${joined_wraps})

# These have loops for the compiler to vectorise.
set_source_files_properties(analysis/statistics/values.c event/durations.c gtap/columns.c source/lane/self_time.c
  PROPERTIES COMPILE_OPTIONS $<$<NOT:$<CONFIG:Debug>>:-O3>)

file(GLOB page_parts CONFIGURE_DEPENDS report/html/page/*)
add_custom_command(OUTPUT html_page.c
  COMMAND ${CMAKE_COMMAND} -DFOLDER=${CMAKE_CURRENT_SOURCE_DIR}/report/html/page -DOUTPUT=html_page.c
    -P ${PROJECT_SOURCE_DIR}/cmake/EmbedPage.cmake
  DEPENDS ${page_parts} ${PROJECT_SOURCE_DIR}/cmake/EmbedPage.cmake VERBATIM)
target_sources(gputap_core PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/html_page.c)

add_library(gputap SHARED)
target_link_libraries(gputap PRIVATE gputap_core)
set_target_properties(gputap PROPERTIES SOVERSION 0
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/gputap.map)
if(NOT SKBUILD) # a wheel has no links, so each name would be one more copy
  set_target_properties(gputap PROPERTIES VERSION ${PROJECT_VERSION})
endif()

# Never unloaded: its thread and its exit and fork handlers would outlive a dlclose. Its symbols
# are bound at once, since binding one takes more stack than a signal handler may have.
target_link_options(gputap PRIVATE
  LINKER:-z,nodelete,-z,now LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/gputap.map)

# The archive holds one object, in which every name but the API's is local, so that none collides
# with a program's own. Names cannot be made local in objects that await link-time optimisation.
target_compile_options(gputap_core PRIVATE -fno-lto)
set_target_properties(gputap_core PROPERTIES INTERPROCEDURAL_OPTIMIZATION OFF)
add_custom_command(OUTPUT gputap.o
  COMMAND ${CMAKE_LINKER} -r ${heap_wraps} -o gputap.o $<TARGET_OBJECTS:gputap_core>
  COMMAND ${CMAKE_OBJCOPY} --localize-hidden --strip-debug gputap.o
  DEPENDS gputap_core $<TARGET_OBJECTS:gputap_core>
  COMMAND_EXPAND_LISTS VERBATIM)
add_library(gputap_static STATIC ${CMAKE_CURRENT_BINARY_DIR}/gputap.o)
set_target_properties(gputap_static PROPERTIES OUTPUT_NAME gputap LINKER_LANGUAGE C)
target_link_libraries(gputap_static INTERFACE
  "$<BUILD_INTERFACE:found::cjson;found::zstd;found::z>" "$<INSTALL_INTERFACE:cjson;zstd;z>"
  pthread ${CMAKE_DL_LIBS} m)

foreach(library gputap gputap_static)
  add_library(gputap::${library} ALIAS ${library})
  target_include_directories(${library} INTERFACE
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
    $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
endforeach()

# NCCL closes its plugin with the last communicator, and may open it again.
add_library(gputap_nccl MODULE plugin/nccl.c)
target_include_directories(gputap_nccl PRIVATE .)
target_link_libraries(gputap_nccl PRIVATE gputap)
target_link_options(gputap_nccl PRIVATE LINKER:-z,nodelete)
set_target_properties(gputap_nccl PROPERTIES OUTPUT_NAME nccl-profiler-gputap INSTALL_RPATH $ORIGIN)
file(MAKE_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
file(CREATE_LINK libnccl-profiler-gputap.so
  ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/librccl-profiler-gputap.so SYMBOLIC)

# What `gputap run` puts into a program. The preloaded one goes into every child, so it needs
# nothing but the C library. A program that calls gt_init may link it instead.
file(GLOB preload_sources CONFIGURE_DEPENDS preload/*.c)
add_library(gputap-preload SHARED ${preload_sources})
target_link_libraries(gputap-preload PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
add_library(gputap-inject MODULE plugin/inject.c)
add_dependencies(gputap-inject gputap)
target_compile_options(gputap-inject PRIVATE -ffreestanding -fno-stack-protector -fno-sanitize=all)
target_link_options(gputap-inject PRIVATE -nostdlib -fno-sanitize=all LINKER:-z,defs)
add_library(gputap-rocprofiler MODULE plugin/rocprofiler.c)
target_link_libraries(gputap-rocprofiler PRIVATE gputap)
foreach(module gputap-preload gputap-inject gputap-rocprofiler)
  target_include_directories(${module} PRIVATE . ${PROJECT_SOURCE_DIR}/include)
  target_link_options(${module} PRIVATE LINKER:-z,nodelete,-z,now)
  set_target_properties(${module} PROPERTIES INSTALL_RPATH $ORIGIN/..
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${GPUTAP_MODULE_DIR})
endforeach()

# For `gputap run --kernels`.
foreach(file startup/sitecustomize.py gputap/_after_import.py)
  cmake_path(GET file FILENAME name)
  configure_file(${PROJECT_SOURCE_DIR}/python/${file}
    ${PROJECT_BINARY_DIR}/${GPUTAP_MODULE_DIR}/python/${name} COPYONLY)
endforeach()

# A sanitizer's runtime cannot be preloaded into programs that were built without it.
target_compile_options(gputap-preload PRIVATE -fno-sanitize=all)
target_link_options(gputap-preload PRIVATE -fno-sanitize=all)

# The Python package loads it, and the interpreter has the one function that it calls.
add_library(gputap-python MODULE plugin/python.c)
target_include_directories(gputap-python PRIVATE . ${PROJECT_SOURCE_DIR}/include)
set_target_properties(gputap-python PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${GPUTAP_MODULE_DIR})

file(GLOB_RECURSE cli_sources CONFIGURE_DEPENDS cli/*.c)
file(RELATIVE_PATH modules_from_program ${CMAKE_INSTALL_FULL_BINDIR}
  ${CMAKE_INSTALL_FULL_LIBDIR}/gputap)
add_executable(gputap_program ${cli_sources})
target_compile_definitions(gputap_program PRIVATE
  GPUTAP_MODULES_FROM_PROGRAM="${modules_from_program}")
target_link_libraries(gputap_program PRIVATE gputap_core gputap_kernels)
set_target_properties(gputap_program PROPERTIES OUTPUT_NAME gputap)

# Only the program has it. Without it, `gputap top` prints plain text.
find_path(GPUTAP_CURSES_INCLUDE curses.h PATH_SUFFIXES ncursesw)
find_library(GPUTAP_CURSES_LIBRARY ncursesw)
find_library(GPUTAP_TERMINFO_LIBRARY NAMES tinfow tinfo)
if(GPUTAP_CURSES AND GPUTAP_CURSES_INCLUDE AND GPUTAP_CURSES_LIBRARY)
  target_compile_definitions(gputap_program PRIVATE GPUTAP_HAS_CURSES)
  target_include_directories(gputap_program SYSTEM PRIVATE ${GPUTAP_CURSES_INCLUDE})
  target_link_libraries(gputap_program PRIVATE ${GPUTAP_CURSES_LIBRARY}
    $<$<BOOL:${GPUTAP_TERMINFO_LIBRARY}>:${GPUTAP_TERMINFO_LIBRARY}>)
else()
  message(STATUS "gputap: without ncursesw, `gputap top` prints plain text only")
endif()

# Only the program has this too.
find_path(GPUTAP_SQLITE_INCLUDE sqlite3.h)
find_library(GPUTAP_SQLITE_LIBRARY sqlite3)
if(GPUTAP_SQLITE_INCLUDE AND GPUTAP_SQLITE_LIBRARY)
  set_source_files_properties(cli/export/sqlite.c PROPERTIES COMPILE_DEFINITIONS GPUTAP_HAS_SQLITE)
  target_include_directories(gputap_program SYSTEM PRIVATE ${GPUTAP_SQLITE_INCLUDE})
  target_link_libraries(gputap_program PRIVATE ${GPUTAP_SQLITE_LIBRARY})
else()
  message(STATUS "gputap: without SQLite, `gputap export` has no format sqlite")
endif()
