#!/usr/bin/env bash
# Builds the manylinux wheel into build/wheel, and prints its path. `./dev wheel` installs the tools.
#
# usage: build.sh COMPILER_PREFIX PYTHON_BIN    (a conda prefix with GCC and glibc 2.28's sysroot)
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."

out=$PWD/build/wheel
platform=manylinux_2_28_$(uname -m)
CC=$1/bin/$(uname -m)-conda-linux-gnu-gcc
export CC PATH=$2:$PATH

# That compiler would put its own folder on the run path of everything that it links.
sed -i 's/-rpath [^ }]*//' "$("$CC" -print-file-name=specs)"

mkdir -p "$out"
if [[ ! $out/libraries/licenses -nt packaging/wheel/libraries.sh ]]; then
    echo "dev: building the wheel's libraries, with a log in $out/libraries.log" >&2
    rm -rf "$out/libraries"
    packaging/wheel/libraries.sh "$out/libraries" &>"$out/libraries.log"
fi

# The demo's GPU kernels and the MPI library would each tie the wheel to one vendor's version.
rm -rf "$out"/{plain,*.whl}
CMAKE_PREFIX_PATH=$out/libraries LDFLAGS=-Wl,--exclude-libs,ALL,--gc-sections \
    pip wheel --quiet --disable-pip-version-check --no-deps --wheel-dir "$out/plain" . \
    --config-settings={build-dir="$out/cmake",cmake.define.GPUTAP_{CUDA,HIP,MPI}=OFF} \
    --config-settings=cmake.define.GPUTAP_BUNDLED_LICENSES="$out/libraries/licenses"

# This fails if anything needs a newer glibc than the platform has.
auditwheel repair --plat "$platform" --only-plat --wheel-dir "$out/plain/tagged" "$out"/plain/*.whl
python -B packaging/wheel/check.py "$out"/plain/tagged/*.whl
mv "$out"/plain/tagged/*.whl "$out"
echo "$out"/*.whl
