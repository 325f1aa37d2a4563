"""Results and warnings in sentences, for the page, the terminal and the notebook."""
