#!/usr/bin/env bash
# Packs the CUDA build for a machine that has the same PyTorch wheel and no network. `./run pack` runs this.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
bundle=dist/mcr-bundle
rm -rf "$bundle"
mkdir -p "$bundle"/{lib,share/mcr}
cp -r build-cuda/bin LICENSE bench/check.sh "$bundle"
cp -r configs tests/bridge/goub "$bundle/share/mcr"
cp --parents reference/*.py "$bundle"
pip install --quiet --root-user-action=ignore --no-deps --no-compile --target "$bundle/python" "$(grep ^diffusers envs/test-wheels.txt)"

# The environment's libraries, less those that the wheel brings.
ldd "$bundle"/bin/* | awk '$2 == "=>" { print $3 }' | sort -u | grep -F "$MCR_ENV/" |
  grep -Ev 'site-packages|libgomp' | xargs cp --dereference --update --target-directory "$bundle/lib"
x86_64-conda-linux-gnu-strip --strip-unneeded "$bundle"/{bin,lib}/*
# check.sh links site-packages to the machine's own.
patchelf --set-rpath '$ORIGIN/../lib:$ORIGIN/../site-packages/torch/lib:$ORIGIN/../site-packages/nvidia/cu13/lib' "$bundle"/{bin,lib}/*

tar --create --use-compress-program 'xz -T0' --file "$bundle.tar.xz" --directory dist mcr-bundle
rm -r "$bundle"
du -h "$bundle.tar.xz"
