#!/usr/bin/env bash
# demo.sh BIN FOLDER [KEY=VALUE...]: trains a ControlNet on the mini base, and removes objects from unseen scenes.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
bin=$1 folder=$2
shift 2

"$bin/mcr_mini" scenes "$folder/train" --count 1000 --seed 1
"$bin/mcr_mini" scenes "$folder/unseen" --count 48 --seed 2
"$bin/mcr_train" --config mini_mcr.yaml --set "base=$root/models/mini-base" "output=$folder/run" \
  "data.images=$folder/train/images" "data.masks=$folder/train/masks" "data.targets=$folder/train/targets" "$@"
"$bin/mcr_infer" --model "$folder/run/model" --image "$folder/unseen/images" --mask "$folder/unseen/masks" \
  --output "$folder/results"
"$bin/mcr_mini" sheet "$folder/unseen" "$folder/results" "$folder/sheet.png"
echo "The pictures are in $folder/sheet.png and $folder/results"
