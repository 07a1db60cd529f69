"""Who and what the samples and features are: orientation, the join, outcomes, groups and symbols."""
