# The mini base's VAE. tools/make_mini_base.sh runs it.
architecture: models/mini-base/vae/config.json
output: runs/mini/vae
data:
  images: runs/mini/scenes
  width: 64
train:
  steps: 4000
  batch_size: 8
  learning_rate: 2.0e-3
  warmup_steps: 100
  schedule: cosine
  workers: 1
  precision: fp32
