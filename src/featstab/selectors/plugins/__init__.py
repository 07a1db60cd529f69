"""Users' own selectors: loading, adapting, checking and fingerprinting them."""
