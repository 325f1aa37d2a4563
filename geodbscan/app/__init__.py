"""The app in the browser: a shell over the study. Start reading at `server/routes.py`."""
