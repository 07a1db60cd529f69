"""What a dry run tells: the fits to do, the time and the memory."""
