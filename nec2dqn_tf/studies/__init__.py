"""Many runs at once: sweeps and study files, on this machine or on SLURM."""
