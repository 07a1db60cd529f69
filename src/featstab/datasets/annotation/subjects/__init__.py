"""Which samples are of one subject, and so must stay on one side of every split."""
