"""The verdict's records in words. Nothing is judged here, and no code reads what is written here."""
