"""The results folder, and the store of finished fits inside it."""
