"""Files for other tools and for manuscripts."""
