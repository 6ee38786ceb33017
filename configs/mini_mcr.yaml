# The demo's ControlNet. `mcr_mini scenes runs/demo/train` makes its data.
base: models/mini-base
output: runs/demo/run
data:
  images: runs/demo/train/images
  masks: runs/demo/train/masks
  targets: runs/demo/train/targets
  width: 64
train:
  steps: 1400
  batch_size: 8
  learning_rate: 1.5e-3
  warmup_steps: 50
  schedule: cosine
  workers: 1
mcr:
  lambda: 2.0
