"""Where jobs run: starting or joining Ray, with its CPUs, GPUs and memory."""
