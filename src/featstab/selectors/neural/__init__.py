"""Neural networks explained gene by gene, after Chereda, Leha and Beissbarth (2021)."""
