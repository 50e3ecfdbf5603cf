#!/usr/bin/env bash
# Rehearses the bundle in a new Debian root that has CMake, a compiler, this machine's CUDA toolkit
# and no network. Run it as root, after `./dev gpu-bundle`. It needs debootstrap.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."

toolkit=$(realpath "$(dirname "$(realpath "$(command -v nvcc)")")/..")
node=$(mktemp -d)
trap 'rm -rf --one-file-system "$node"' EXIT

debootstrap --variant=minbase --include=cmake,g++ bookworm "$node" >/dev/null
tar --extract --file build/gpu-bundle.tar.gz --directory "$node/root"
mkdir "$node/usr/local/cuda"

# shellcheck disable=SC2016 # the inner shell expands them
unshare --mount --net bash -euc '
    mount --bind -o ro "$1" "$2/usr/local/cuda"
    mount -t proc proc "$2/proc"
    env -i PATH=/usr/sbin:/usr/bin chroot "$2" /root/gputap/dev gpu-check --stand-in
' - "$toolkit" "$node"
cp "$node"/root/gputap/build/gpu-check{.txt,-*.gtap} build/
