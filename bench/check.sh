#!/usr/bin/env bash
# The bundle's checks, in parts that are each meant to take under ten minutes on an H100.
set -euo pipefail

usage() {
  cat <<'TEXT'
check.sh PART...
  tests         the unit tests, and parity with diffusers in fp32 and bf16
  stock         training and removal beside stock diffusers, also with the inexact savings
  prompted      the same with a prompt
  tuned-train   training beside tuned diffusers
  tuned-infer   removal beside tuned diffusers
  profile       where the time goes; also without graphs, and with a batch of pictures
  ops           each fused operation beside its plain twin
  memory        a training step's time and memory in each way of saving it
  bridge        the bridge's training and sampling
  programs      mcr_train and mcr_infer on a random model, from its files
To rehearse without a GPU: DEVICE=cpu SHAPE=tiny SIZE=64 check.sh PART...
TEXT
}

cd "$(dirname "${BASH_SOURCE[0]}")"
device=${DEVICE:-cuda} shape=${SHAPE:-full} size=${SIZE:-1024}
work=(--device "$device" --shape "$shape" --size "$size" --runs 9)
ln -sfn "$(python3 -c 'import importlib.util; print(importlib.util.find_spec("torch").origin)' | xargs dirname)/.." site-packages
export PYTHONPATH=$PWD/python PYTHONUNBUFFERED=1 HF_HUB_OFFLINE=1 TIMEFORMAT='%R s'

compare() { python3 reference/compare.py --bench bin/mcr_bench --batch 2 "${work[@]}" "$@"; }

programs() {
  local folder
  folder=$(mktemp -d)
  python3 reference/models.py "$shape" "$folder" --device "$device" --half
  bin/mcr_mini scenes "$folder/scenes" --count 16
  time bin/mcr_train --config sdxl_mcr.yaml --set "base=$folder/base" "controlnet=$folder/controlnet" "output=$folder/run" \
    "data.images=$folder/scenes/images" "data.width=$size" train.steps=60 "train.device=$device" \
    validation.hold_out=2 train.checkpoint_every=40
  tail -n 1 "$folder"/run/{metrics,validation}.jsonl
  local infer=(bin/mcr_infer --model "$folder/run/model" --mask "$folder/scenes/masks" --output "$folder/out" --redo --device "$device")
  time "${infer[@]}" --image "$folder/scenes/images/00000.png"
  time "${infer[@]}" --image "$folder/scenes/images/00000.png" --prompt "an empty street"
  time "${infer[@]}" --image "$folder/scenes/images"
  time "${infer[@]}" --image "$folder/scenes/images" --fast
  rm -r "$folder"
}

(($#)) || { usage >&2 && exit 2; }
for part; do
  case $part in
    tests)
      bin/mcr_tests --gtest_brief=1
      python3 reference/parity.py bin/mcr_probe --device "$device" --precision fp32 bf16
      ;;
    stock) compare --modes stock --prompts without --inexact --fp8 ;;
    prompted) compare --modes stock --prompts with ;;
    tuned-train | tuned-infer) compare --modes tuned --prompts without --inexact --jobs "${part#tuned-}" ;;
    profile)
      for job in "train --profile" "infer --profile" "train --no-graphs" "infer --no-graphs" "infer --pictures 4"; do
        bin/mcr_bench $job "${work[@]}"
      done
      ;;
    ops) bin/mcr_bench ops "${work[@]}" ;;
    memory)
      for saving in together in_turn recompute "together --recompute" "recompute --recompute"; do
        bin/mcr_bench train --batch 1 --branches $saving "${work[@]}"
      done
      ;;
    bridge) bin/mcr_bench bridge --device "$device" --shape "$shape" --size $((size / 4)) --batch 8 ;;
    programs) programs ;;
    *) usage >&2 && exit 2 ;;
  esac
done
