#!/usr/bin/env bash
# Trains on two nodes of eight GPUs. From the repository's root:
#   sbatch examples/train.sbatch --set data.images=/data/photos output=/scratch/run
# Submitting it again continues the run, on any number of nodes.
#SBATCH --job-name=mcr
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=8
#SBATCH --gpus-per-node=8
#SBATCH --cpus-per-task=8
#SBATCH --mem=0
#SBATCH --time=24:00:00
# Five minutes before the limit, the run saves and stops.
#SBATCH --signal=TERM@300
#SBATCH --requeue
#SBATCH --open-mode=append

# --kill-on-bad-exit also removes a rank that is frozen.
srun --kill-on-bad-exit --cpus-per-task="$SLURM_CPUS_PER_TASK" \
  "${MCR_BIN:-build-cuda/bin}/mcr_train" --config sdxl_mcr.yaml "$@"
