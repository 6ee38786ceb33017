#!/usr/bin/env bash
# make_mini_base.sh BIN FOLDER [KEY=VALUE...]: trains the mini base from nothing, into FOLDER/base.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
bin=$1 folder=$2 shipped=$root/models/mini-base
shift 2

# Scenes with and without their objects, so that the base can invent one, as SDXL can.
"$bin/mcr_mini" scenes "$folder/scenes" --count 4000 --seed 0
rm -r "$folder/scenes/masks"
"$bin/mcr_mini" vae --config mini_vae.yaml --set "architecture=$shipped/vae/config.json" \
  "data.images=$folder/scenes" "output=$folder/vae" "$@"
"$bin/mcr_mini" unet --config mini_unet.yaml --set "architecture=$shipped/unet/config.json" \
  "data.images=$folder/scenes" "output=$folder/unet" "vae=$folder/vae/model" \
  "scheduler=$shipped/scheduler/scheduler_config.json" "$@"
mkdir -p "$folder/base"
cp -r "$shipped/scheduler" "$folder/base"
for part in vae unet; do cp -rT "$folder/$part/model" "$folder/base/$part"; done
