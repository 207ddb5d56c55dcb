#!/bin/bash
# The flow, as a job of its own: sbatch run.sbatch SOURCE. Submitting it again goes on where it stopped.
#SBATCH --job-name=corpusmill
#SBATCH --cpus-per-task=4
#SBATCH --mem=8G
#SBATCH --time=2-00:00:00
#SBATCH --signal=B:TERM@120

export CORPUSMILL_PREFECT__HOST="$(hostname)"
exec corpusmill run "$@"
