"""What each sample's outcome is: the columns that hold it, and a reader for each kind."""
