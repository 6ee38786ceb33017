# The mini base's U-Net. tools/make_mini_base.sh runs it.
architecture: models/mini-base/unet/config.json
vae: runs/mini/vae/model
scheduler: models/mini-base/scheduler/scheduler_config.json
output: runs/mini/unet
data:
  images: runs/mini/scenes
  width: 64
train:
  steps: 4000
  batch_size: 32
  learning_rate: 2.0e-3
  warmup_steps: 200
  schedule: cosine
  workers: 1
  precision: fp32
