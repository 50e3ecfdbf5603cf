cmake_minimum_required(VERSION 3.21)
project(gputap VERSION 0.1.0 LANGUAGES C
  DESCRIPTION "A live tracer and flight recorder for persistent GPU kernels")

# A project that fetches gputap gets these four only if it asks.
option(GPUTAP_CUDA "Build the demo kernels for CUDA, if nvcc is found" ${PROJECT_IS_TOP_LEVEL})
option(GPUTAP_HIP "Build the demo kernels for HIP, if a HIP compiler is found"
  ${PROJECT_IS_TOP_LEVEL})
option(GPUTAP_MPI "Build libgputap-mpi.so and gputap-allreduce, if MPI is found"
  ${PROJECT_IS_TOP_LEVEL})
option(GPUTAP_SHIM "Build the shim for Triton and CuTe DSL, if clang is found"
  ${PROJECT_IS_TOP_LEVEL})
option(GPUTAP_CURSES "Give gputap top its full screen, if ncursesw is found" ON)
option(GPUTAP_TESTS "Build the tests and benchmarks" OFF)
option(GPUTAP_GPU_CHECK "Build the tests and benchmarks that need a GPU, and no others" OFF)
option(GPUTAP_WERROR "Make compiler warnings errors" OFF)
set(GPUTAP_SANITIZE "" CACHE STRING "What to pass to -fsanitize=, such as thread")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo)
endif()

find_package(Threads REQUIRED)
include(GNUInstallDirs)
include(cmake/Flags.cmake)
include(cmake/Libraries.cmake)
include(cmake/GpuCompilers.cmake)

# The build tree has the installed layout, so that the program finds its modules in both.
set(GPUTAP_MODULE_DIR ${CMAKE_INSTALL_LIBDIR}/gputap)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_BINDIR})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_LIBDIR})
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME gputap)

add_subdirectory(kernels)
add_subdirectory(host)
add_subdirectory(device)

if(GPUTAP_MPI)
  find_package(MPI 3.0 COMPONENTS C QUIET)
  if(MPI_C_FOUND)
    add_subdirectory(mpi)
  else()
    message(NOTICE "gputap: no MPI, so libgputap-mpi.so, gputap-allreduce and their tests are "
      "left out.")
  endif()
endif()

include(cmake/Install.cmake)
if(PROJECT_IS_TOP_LEVEL)
  include(cmake/Debian.cmake)
endif()

if(GPUTAP_TESTS OR GPUTAP_GPU_CHECK)
  enable_testing()
  enable_language(CXX)
  gputap_find_library(cmocka cmocka.h)
  include(cmake/GpuPrograms.cmake)
  include(cmake/PythonPackage.cmake)
  add_subdirectory(tests/stand_in)
  add_subdirectory(tests/gpu)
  add_subdirectory(tests/real_nccl)
  add_subdirectory(bench/gpu)
endif()

if(GPUTAP_TESTS)
  add_subdirectory(tests)
endif()
if(GPUTAP_TESTS AND NOT GPUTAP_SANITIZE)
  add_subdirectory(bench)
endif()
