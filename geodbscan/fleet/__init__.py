"""How many cars to keep at each station, and a replay of recorded rides with those cars."""
