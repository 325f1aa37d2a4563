"""How many bays each station needs, and which taxis fit where bays are limited."""
