"""The pipeline's steps: from options to a request, to trips made ready, to a whole plan."""
