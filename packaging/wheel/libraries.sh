#!/usr/bin/env bash
# Builds the libraries that go inside the wheel, from the distribution's source packages, with the
# compiler in $CC. Each is a static library with hidden names, so that none meets a job's own copy.
#
# usage: libraries.sh PREFIX    (the licences go to PREFIX/licenses)
set -euo pipefail

prefix=$1
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export CFLAGS='-O2 -fPIC -fvisibility=hidden -ffunction-sections -fdata-sections'
MAKEFLAGS=-j$(nproc)
export MAKEFLAGS

build_cjson() {
    # shellcheck disable=SC2086 # they are several words
    "$CC" $CFLAGS -DENABLE_LOCALES -c cJSON.c
    ar rcs "$prefix/lib/libcjson.a" cJSON.o
    install -D -m 644 cJSON.h "$prefix/include/cjson/cJSON.h"
}

# Its hooks for tracing are weak symbols, which would bind to any in the job.
build_libzstd() {
    make -C lib install-static install-includes PREFIX="$prefix" ZSTD_LEGACY_SUPPORT=0 \
        ZSTD_LIB_DICTBUILDER=0 CFLAGS="$CFLAGS -O3 -DZSTD_TRACE=0"
}

build_zlib() {
    ./configure --static --prefix="$prefix"
    make install
}

# It reads the descriptions of terminals from wherever distributions keep them.
build_ncurses() {
    ./configure --prefix="$prefix" --enable-widec --with-termlib --disable-db-install \
        --without-{ada,cxx,cxx-binding,debug,gpm,manpages,progs,tests} \
        --with-default-terminfo-dir=/usr/share/terminfo \
        --with-terminfo-dirs=/etc/terminfo:/lib/terminfo:/usr/share/terminfo
    make -C include install
    make -C ncurses install
}

build_sqlite3() {
    ./configure --disable-tcl
    make sqlite3.c
    # shellcheck disable=SC2086
    "$CC" $CFLAGS -DSQLITE_OMIT_LOAD_EXTENSION -c sqlite3.c
    ar rcs "$prefix/lib/libsqlite3.a" sqlite3.o
    install -m 644 sqlite3.h "$prefix/include"
}

cd "$work"
mkdir -p lists/partial "$prefix"/{include,lib}
# shellcheck disable=SC1091,SC2016 # apt expands them
apt-get indextargets --no-release-info --format 'deb-src $(REPO_URI) $(RELEASE) $(COMPONENT)' \
    "Release: $(. /etc/os-release && echo "$VERSION_CODENAME")" | sort -u >sources.list
apt=(apt-get -qq -oDir::Etc::SourceList="$work/sources.list" -oDir::Etc::SourceParts=-
    -oDir::State::Lists="$work/lists" -oDir::Cache="$work" -oAPT::Sandbox::User="$(id -un)")
"${apt[@]}" update

mkdir licenses
for package in cjson libzstd zlib ncurses sqlite3; do
    "${apt[@]}" source $package
    folder=$(echo $package-*/)
    (cd "$folder" && "build_$package")
    cp "$folder/debian/copyright" "licenses/${folder%/}.txt"
done
mv licenses "$prefix"
