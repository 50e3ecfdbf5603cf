#!/usr/bin/env bash
# example.sh GPUTAP SITE COUNT COMMAND...
#
# Runs one of the examples under `gputap run`, and looks for so many spans of a site in its report.
# This is a step of `./dev gpu-check`.
set -euo pipefail
gputap=$1 site=$2 count=$3
shift 3

folder=$(mktemp -d)
trap 'rm -r "$folder"' EXIT
"$gputap" run -o "$folder/" -- "$@" 2>&1 | sed "s|$folder||"
report=$("$gputap" report --json "$folder")
grep -qE "\"name\": \"$site\", \"kind\": \"device\".* \"count\": $count," <<<"$report"
