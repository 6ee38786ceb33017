#!/usr/bin/env bash
# fuzz.sh [OPTION...]: `./run fuzz` runs this. The options are libFuzzer's, and override those of the short seeded run.
# An input that shows a fault is kept in build-fuzz/; give it to build-fuzz/bin/mcr_fuzz to see the fault again.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."
TMPDIR=$(mktemp -d)
export TMPDIR
trap 'rm -rf "$TMPDIR"' EXIT
mkdir "$TMPDIR/corpus"
PYTHONPATH=reference:tests:tests/io python tests/fuzz/seeds.py "$TMPDIR/corpus"
# Learning from comparisons and reloading the corpus depend on addresses and on time, so the short run does without.
build-fuzz/bin/mcr_fuzz -seed=1 -runs=20000 -use_cmp=0 -use_memmem=0 -reload=0 \
  -max_len=8192 -timeout=60 -rss_limit_mb=4096 -malloc_limit_mb=1024 \
  -verbosity=0 -print_funcs=0 -print_final_stats=1 -artifact_prefix=build-fuzz/ "$@" "$TMPDIR/corpus"
