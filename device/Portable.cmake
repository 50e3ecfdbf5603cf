# Copies the shim's LLVM IR from INPUT to OUTPUT, fit to be linked into any DSL's kernel.
file(READ ${INPUT} text)

# These would tie it to one GPU, or clash with the kernel's own.
string(REGEX REPLACE " \"(target-[a-z]+|frame-pointer|amdgpu-[a-z-]+)\"(=\"[^\"]*\")?" ""
  text "${text}")
string(REGEX REPLACE "\n(!llvm\\.module\\.flags|!llvm\\.ident|!opencl\\.[a-z.]+) = [^\n]*" ""
  text "${text}")

# A lane outlives the call of gputap_lane, and so becomes a variable of the kernel: see shim.cu. A
# tail call would promise not to touch one.
string(REPLACE " tail call " " call " text "${text}")
string(REGEX MATCH "@gputap_lane\\([^}]*}" before "${text}")
string(REGEX REPLACE "\n[^\n]*@llvm\\.lifetime\\.end[^\n]*" "" after "${before}")
if(NOT after MATCHES "@llvm\\.lifetime\\.start.*ptrtoint")
  message(FATAL_ERROR "gputap: this clang does not give gputap_lane a variable to return. "
    "Set GPUTAP_SHIM_CLANG to another, or turn GPUTAP_SHIM off.")
endif()
string(REPLACE "${before}" "${after}" text "${text}")

file(WRITE ${OUTPUT} "${text}")
