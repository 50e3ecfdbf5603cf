#!/usr/bin/env bash
# Installs the last commit in each way that the README gives, each in a new minimal Debian root, and
# traces something there. Run it as root. It needs debootstrap, the network, and some minutes.
#
# usage: tests/package/clean_root.sh [checkout] [deb] [fetch] [pip] [wheel]
# deb needs checkout first. wheel takes the one that `./dev wheel` built last.
set -euo pipefail

packages() {
    apt-get update -qq
    apt-get install -qq --no-install-recommends "$@" >/dev/null
}

# Prints the start of a report, which has to have that text.
expect() {
    local report
    report=$("${@:2}")
    head -n 14 <<<"$report"
    grep -q "$1" <<<"$report"
}

try_checkout() {
    tar --extract --file /given/sources.tar
    expect 'stage of decode' gputap/dev demo
    gputap/dev test
    gputap/dev deb
    cp gputap/build/release/*.deb /given
}

try_deb() {
    packages /given/gputap_*.deb
    expect 'Recommends: libdw' dpkg-query --status gputap
    ldconfig --print-cache | grep libgputap.so.0
    gputap demo --seconds 1 -o demo.gtap >/dev/null
    expect 'stage of decode' gputap report demo.gtap

    packages gcc libc6-dev pkg-config
    # shellcheck disable=SC2046 # they are several words
    cc /given/threads.c $(pkg-config --cflags --libs gputap)
    gputap run -o job.gtap -- ./a.out >/dev/null
    expect 'worker is mma' gputap report job.gtap

    packages libcjson-dev libzstd-dev zlib1g-dev
    # shellcheck disable=SC2046
    cc /given/threads.c -l:libgputap.a -Wl,--as-needed $(pkg-config --cflags --static --libs gputap)
    apt-get purge -qq gputap >/dev/null
    expect 'worker is mma' ./a.out
    [[ -z $(find /usr -name '*gputap*') ]]
}

try_fetch() {
    packages git gcc libc6-dev cmake make libcjson-dev libzstd-dev zlib1g-dev
    cat >CMakeLists.txt <<'END'
cmake_minimum_required(VERSION 3.21)
project(user C)
include(FetchContent)
FetchContent_Declare(gputap GIT_REPOSITORY file:///given/gputap.git GIT_TAG main)
FetchContent_MakeAvailable(gputap)
foreach(library gputap gputap_static)
  add_executable(with_${library} /given/threads.c)
  target_link_libraries(with_${library} gputap::${library})
endforeach()
END
    cmake -B build
    cmake --build build >/dev/null
    for library in gputap gputap_static; do
        GPUTAP_TRACE=$library.gtap "build/with_$library" >/dev/null
        expect 'worker is mma' build/_deps/gputap-build/bin/gputap report $library.gtap
    done
}

try_pip() {
    packages git gcc libc6-dev python3-venv libcjson-dev libzstd-dev zlib1g-dev libncurses-dev
    python3 -m venv venv
    PATH=$PWD/venv/bin:$PATH
    PIP_CERT=/given/certificates.pem pip install git+file:///given/gputap.git
    pip show --files gputap

    expect 'worker is mma' python /given/threads.py
    expect 'worker is mma' gputap report threads.gtap
    gputap run -o run.gtap -- python /given/threads.py >/dev/null
    expect 'worker is mma' gputap report run.gtap
    gputap doctor
}

try_wheel() {
    packages python3-venv
    [[ -z $(type -P cc gcc clang cmake) && -z $(find /usr/lib -name 'libcjson*') ]]
    python3 -m venv venv
    PATH=$PWD/venv/bin:$PATH
    pip install --no-index /given/gputap-*.whl

    gputap demo --seconds 1 -o demo.gtap >/dev/null
    expect 'stage of decode' gputap report demo.gtap
    gputap run -o run.gtap -- python -c 'import gputap, os
with gputap.tracing(), gputap.span("checkpoint"):
    pass
with gputap.tracing(), gputap.span("crash"):
    os.abort()' || (($? == 134))
    expect 'killed by SIGABRT' gputap report run.gtap
    gputap export -o run.sqlite run.gtap
    expect "('checkpoint', 0), ('crash', 1)" python -c 'import sqlite3
print(sqlite3.connect("run.sqlite").execute("SELECT name, open FROM events").fetchall())'
    expect 'shim-cuda.bc' python -c 'from gputap import _shim; print(_shim.path("cuda"))'
    gputap doctor

    PIP_CERT=/given/certificates.pem pip install --quiet "$(echo /given/gputap-*.whl)[pandas]"
    gputap export -o run.parquet run.gtap
    expect 'checkpoint' python -c 'import pandas; print(pandas.read_parquet("run.parquet").name)'
    expect 'checkpoint' python -c 'import gputap; print(gputap.events("run.gtap").to_pandas().name)'
}

if [[ ${1:-} == --inside ]]; then
    cd /root
    "try_$2"
    exit
fi

cd "$(dirname "${BASH_SOURCE[0]}")/../.."
(($#)) || set -- checkout deb fetch pip wheel
work=$(mktemp -d)
trap 'rm -rf --one-file-system "$work"' EXIT

mkdir "$work/given"
git init --quiet --bare --initial-branch main "$work/given/gputap.git"
git -C "$work/given/gputap.git" fetch --quiet "$PWD" HEAD:main
git archive --prefix gputap/ --output "$work/given/sources.tar" HEAD
cp examples/threads.{c,py} tests/package/clean_root.sh "$work/given"
[[ $* != *wheel* ]] || cp build/wheel/gputap-*.whl "$work/given"
cp /etc/ssl/certs/ca-certificates.crt "$work/given/certificates.pem"
debootstrap --variant=minbase bookworm "$work/base" >/dev/null

for way in "$@"; do
    echo "== $way"
    cp --archive "$work/base" "$work/root"
    mkdir "$work/root/given"

    # shellcheck disable=SC2016 # the inner shell expands them
    unshare --mount bash -euc '
        mount --bind "$1/given" "$1/root/given"
        mount --rbind /dev "$1/root/dev"
        mount -t proc proc "$1/root/proc"
        env -i PATH=/usr/sbin:/usr/bin HOME=/root DEBIAN_FRONTEND=noninteractive \
            chroot "$1/root" /given/clean_root.sh --inside "$2"
    ' - "$work" "$way"

    rm -rf --one-file-system "$work/root"
    echo "== $way works"
done
