"""Choose the best sites among candidates, and prove how near to the best the choice is."""
