"""Files and named sets as `Dataset` objects; networks; preprocessing."""
