#!/bin/bash
# A study on a Slurm allocation. NOT RUN by us. Activate wtban's environment, and then:
#   sbatch slurm.sh --data my_xrays --trials 2000 --lag 43
# When the time is up, the same command goes on.
#SBATCH --nodes=4 --ntasks-per-node=1 --cpus-per-task=16 --mem=64G --time=12:00:00
set -euo pipefail

export RAY_AUTH_MODE=token RAY_USAGE_STATS_ENABLED=0
RAY_AUTH_TOKEN=$(openssl rand -hex 32)
export RAY_AUTH_TOKEN
head=$(hostname)
address="$head:6379"
size=(--num-cpus "$SLURM_CPUS_PER_TASK" --memory 44000000000 --object-store-memory 16000000000)

# The driver runs here, beside the head. The file keeps Ray from asking cloud metadata services.
home=$(mktemp -d)
echo '{}' > "$home/ray_bootstrap_config.yaml"
XDG_CACHE_HOME=${XDG_CACHE_HOME:-$HOME/.cache} HOME=$home \
  ray start --head --port 6379 --include-dashboard false --disable-usage-stats "${size[@]}"
others=$((SLURM_JOB_NUM_NODES - 1))
srun --nodes "$others" --ntasks "$others" --exclude "$head" \
  ray start --block --address "$address" "${size[@]}" &

python -m bench.run --address "$address" "$@"
