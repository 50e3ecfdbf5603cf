# Copies the shim's LLVM IR from INPUT to OUTPUT, fit to be linked into any DSL's kernel.
file(READ ${INPUT} text)

# These would tie it to one GPU, or clash with the kernel's own.
string(REGEX REPLACE " \"(target-[a-z]+|frame-pointer|amdgpu-[a-z-]+)\"(=\"[^\"]*\")?" ""
  text "${text}")
string(REGEX REPLACE "\n(!llvm\\.module\\.flags|!llvm\\.ident|!opencl\\.[a-z.]+) = [^\n]*" ""
  text "${text}")

# CuTe DSL warns unless the data layout is spelled as NVVM spells it. Triton sets its own.
if(text MATCHES "target triple = \"nvptx64")
  string(CONCAT layout "e-p:64:64:64-p3:32:32:32-i1:8:8-i8:8:8-i16:16:16-i32:32:32-i64:64:64-"
    "i128:128:128-f32:32:32-f64:64:64-v16:16:16-v32:32:32-v64:64:64-v128:128:128-n16:32:64")
  string(REGEX REPLACE "target datalayout = [^\n]*" "target datalayout = \"${layout}\""
    text "${text}")
endif()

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
