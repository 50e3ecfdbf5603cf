# The DSLs' shim, as LLVM bitcode for each kind of GPU. It needs LLVM, and no vendor's toolkit.
if(NOT GPUTAP_SHIM)
  return()
endif()

# The oldest comes first, since a DSL's own LLVM cannot read the bitcode of a newer one.
find_program(GPUTAP_SHIM_CLANG NAMES clang-19 clang-20 clang)
if(GPUTAP_SHIM_CLANG)
  execute_process(COMMAND ${GPUTAP_SHIM_CLANG} -dumpversion OUTPUT_VARIABLE version)
  execute_process(COMMAND ${GPUTAP_SHIM_CLANG} -print-targets OUTPUT_VARIABLE targets)
  file(REAL_PATH ${GPUTAP_SHIM_CLANG} clang)
  cmake_path(GET clang PARENT_PATH clang_folder)
  find_program(GPUTAP_SHIM_LLVM_AS llvm-as PATHS ${clang_folder} NO_DEFAULT_PATH)
endif()
if(NOT version VERSION_GREATER_EQUAL 19 OR NOT targets MATCHES "amdgcn.*nvptx64"
    OR NOT GPUTAP_SHIM_LLVM_AS)
  message(NOTICE "gputap: no clang 19 or later with llvm-as beside it, so the shim is left out, "
    "and Triton and CuTe DSL kernels cannot be traced.")
  return()
endif()

set(warnings -Wall -Wextra)
if(GPUTAP_WERROR)
  list(APPEND warnings -Werror)
endif()

function(add_shim name)
  set(bitcode ${PROJECT_BINARY_DIR}/${GPUTAP_MODULE_DIR}/shim-${name}.bc)
  set(portable ${CMAKE_CURRENT_SOURCE_DIR}/Portable.cmake)
  add_custom_command(OUTPUT ${bitcode}
    COMMAND ${GPUTAP_SHIM_CLANG} ${ARGN} --cuda-device-only -nogpuinc -nogpulib -std=c++17 -O2
      ${warnings} -I${PROJECT_SOURCE_DIR}/include -MD -MF ${name}.d -MT ${bitcode}
      -S -emit-llvm ${CMAKE_CURRENT_SOURCE_DIR}/shim.cu -o ${name}.ll
    COMMAND ${CMAKE_COMMAND} -DINPUT=${name}.ll -DOUTPUT=${name}.portable.ll -P ${portable}
    COMMAND ${CMAKE_COMMAND} -E make_directory ${PROJECT_BINARY_DIR}/${GPUTAP_MODULE_DIR}
    COMMAND ${GPUTAP_SHIM_LLVM_AS} ${name}.portable.ll -o ${bitcode}
    DEPENDS shim.cu ${portable}
    DEPFILE ${CMAKE_CURRENT_BINARY_DIR}/${name}.d
    COMMENT "Building the shim for ${name}"
    VERBATIM)
  install(FILES ${bitcode} DESTINATION ${GPUTAP_MODULE_DIR})
  set(shims ${shims} ${bitcode} PARENT_SCOPE)
endfunction()

# A toolkit that happens to be installed is kept out, by naming a folder that has none.
add_shim(cuda -x cuda --offload-arch=sm_70
  --cuda-path=${CMAKE_CURRENT_BINARY_DIR} -Wno-unknown-cuda-version)
foreach(architecture gfx90a gfx942)
  add_shim(${architecture} -x hip --offload-arch=${architecture}
    -mcode-object-version=5 -fgpu-rdc)
endforeach()
add_custom_target(gputap_shim ALL DEPENDS ${shims})
