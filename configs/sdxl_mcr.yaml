# The paper's recipe: learning rate 5e-5, lambda 2, width 1024, and batch 2 on each of 8 GPUs.
# Give your photos with --set data.images=FOLDER. docs/config.md lists every key.
base: stabilityai/stable-diffusion-xl-base-1.0
output: runs/mcr
data:
  images: photos/
  width: 1024
train:
  steps: 20000
  batch_size: 2 # for each process; on one GPU, train.accumulation=8 gives the paper's 16 images for each update
  learning_rate: 5.0e-5
  seed: 0
  checkpoint_every: 500
mcr:
  lambda: 2.0
