"""Where trials run: this machine or a cluster, with its memory and GPUs."""
