"""The local server: how it starts, whom it answers, and how long work is sent as it is done."""
