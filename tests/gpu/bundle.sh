#!/usr/bin/env bash
# `./dev gpu-bundle [FILE]`: packs the sources with what `./dev gpu-check` needs besides the GPU's
# toolkit, CMake and a compiler. The libraries are this Debian or Ubuntu machine's own.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
archive=$(realpath "${1:-$root/build/gpu-bundle.tar.gz}")
cd "$root"

LIMIT_BYTES=40000000
staging=$(mktemp -d)
trap 'rm -rf "$staging"' EXIT
bundle=$staging/build/bundle

mkdir -p "$bundle"/{bin,lib,include/cjson}
git describe --always --dirty >"$bundle/commit"

cp "$(command -v ninja)" "$bundle/bin"
cp /usr/include/{cmocka.h,zconf.h,zlib.h,zstd.h,zstd_errors.h} "$bundle/include"
cp /usr/include/cjson/cJSON.h "$bundle/include/cjson"
for name in cjson cmocka z zstd; do
    library=$(realpath "$(cc -print-file-name="lib$name.so")")
    soname=$(objdump -p "$library" | awk '$1 == "SONAME" { print $2 }')
    cp "$library" "$bundle/lib/$soname"
    ln -s "$soname" "$bundle/lib/lib$name.so"
done

cutlass=build/tools/cutlass
if [[ -d $cutlass ]]; then
    mkdir "$bundle/cutlass"
    cp -R "$cutlass"/{cutlass_library/source/include,*.dist-info/licenses/LICENSE.txt} "$bundle/cutlass"
else
    echo "gpu-bundle: there is no CUTLASS here, so the check will skip the GEMM" >&2
fi

cmake -S . -B "$staging/shim" -GNinja -DCMAKE_INSTALL_LIBDIR=lib -DGPUTAP_{CUDA,HIP,MPI}=OFF >/dev/null
if ninja -C "$staging/shim" -t query gputap_shim &>/dev/null; then
    ninja -C "$staging/shim" gputap_shim >&2
    install -D -m 644 -t "$bundle/shim" "$staging"/shim/lib/gputap/shim-*.bc
else
    echo "gpu-bundle: there is no clang 19 here, so the node needs one to check Triton and CuTe DSL" >&2
fi

sanitizer=
for folder in "${CUDA_HOME:-/usr/local/cuda}" build/tools/sanitizer; do
    [[ -n $sanitizer || ! -d $folder/compute-sanitizer ]] || sanitizer=$folder/compute-sanitizer
done
if [[ -n $sanitizer ]]; then
    mkdir "$bundle/compute-sanitizer"
    find "$sanitizer/" -maxdepth 1 -type f -exec cp -t "$bundle/compute-sanitizer" {} +
else
    echo "gpu-bundle: there is no compute-sanitizer here, so the node's own will be used" >&2
fi

git ls-files --cached --others --exclude-standard |
    tar --create --gzip --file "$archive" --transform 's,^,gputap/,S' --owner=0 --group=0 \
        --ignore-failed-read --verbatim-files-from --files-from - --directory "$staging" build/bundle

size=$(stat --format %s "$archive")
echo "gpu-bundle: $archive, $((size / 1000)) kB. Unpack it on the node, and run gputap/dev gpu-check." >&2
if ((size >= LIMIT_BYTES)); then
    echo "gpu-bundle: that is over its limit of $((LIMIT_BYTES / 1000)) kB" >&2
    exit 1
fi
