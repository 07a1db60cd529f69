"""The plumbing that every part uses: errors, notices, keys, compiled kernels and printing."""
