"""The site file: what is bolted where, and what goes to which outlet."""
