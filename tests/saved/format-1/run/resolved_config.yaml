base: base
controlnet: ""
prompt: ""
data:
  images: photos
  masks: ""
  targets: ""
  width: 32
  mask_preset: training
  own_masks: false
output: run
train:
  steps: 2
  batch_size: 2
  accumulation: 1
  learning_rate: 0.01
  warmup_steps: 0
  schedule: constant
  beta1: 0.9
  beta2: 0.999
  epsilon: 1e-08
  weight_decay: 0.01
  max_grad_norm: 1.0
  seed: 0
  checkpoint_every: 500
  keep_checkpoints: 2
  workers: 4
  device: auto
  precision: auto
  latent_cache_gb: 0.0
mcr:
  lambda: 2.0
  detach_original: false
  branches: auto
  dilate: true
  reshape: true
  dilation_min: 8.0
  dilation_max: 32.0
