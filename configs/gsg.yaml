# The paper's recipe, which follows GOUB's. It is meant for GPUs. docs/config.md lists every key.
# Give your photos with --set data.images=FOLDER.
output: runs/gsg
data:
  images: photos/
  width: 256
  mask_preset: mixed
train:
  steps: 900000 # for each stage
  batch_size: 8 # for each process; the recipe has 8 in all
  learning_rate: 1.0e-4
  schedule: halving
  beta2: 0.99
  weight_decay: 0
  max_grad_norm: 0
  ema_decay: 0.9995 # GOUB's 0.995 at every tenth step
  checkpoint_every: 5000
bridge:
  prediction: noise
  fill: black
  preconditioned: false
  crop: 128
guidance:
  learning_rate: 2.0e-5
