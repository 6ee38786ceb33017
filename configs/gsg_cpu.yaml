# A small bridge that learns from 200 photos in under an hour on two cores. Give yours with --set data.images=FOLDER.
output: runs/gsg_cpu
data:
  images: photos/
  width: 288
  mask_preset: thin
train:
  steps: 27000
  batch_size: 4
  learning_rate: 1.0e-3
  warmup_steps: 100
  schedule: cosine
  beta2: 0.99
  weight_decay: 0
  max_grad_norm: 0.05
  checkpoint_every: 2000
  workers: 2
bridge:
  crop: 64
  sampler: ode
  rehearsal: 0.75
texture: {width: 8, depth: 2, attention: false}
structure: {width: 8, depth: 2, attention: false, step_share: 0.06}
guidance: {block_width: 16, step_share: 0.06, learning_rate: 3.0e-4}
