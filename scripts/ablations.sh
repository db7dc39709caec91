#!/usr/bin/env bash
# The NDQFN supplement's two ablations, on the sparse-reward corridor. Usage: ablations.sh [FOLDER]
set -euo pipefail
out=${1:-results}
common=(--preset control --env Corridor-v0 --gamma 0.9 --batch-size 32 --quantiles 16 --fractions 16
    --learning-starts 0 --target-period 100 --eval-every 250 --eval-episodes 1)

# Exploration: ε is at its floor almost at once, so that little but the bonus can find the reward.
bonus=(sweep "${common[@]}" --out "$out/bonus" --seeds 0 1 2 3 4 --epsilon-steps 50 --steps 4000)
nec2dqn "${bonus[@]}" --agents ndqfn ndqfn-dpe
nec2dqn "${bonus[@]}" --agents ndqfn-dpe --bonus value

# Learning: ε falls slowly, so that chance finds the reward for every network.
inputs=(sweep "${common[@]}" --out "$out/inputs" --seeds 5 6 7 8 9 --epsilon-steps 3000 --steps 4000)
nec2dqn "${inputs[@]}" --agents ndqfn iqn
nec2dqn "${inputs[@]}" --agents ndqfn --increments mult
