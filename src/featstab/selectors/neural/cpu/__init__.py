"""The compiled kernels that train and explain the neural models on a CPU."""
