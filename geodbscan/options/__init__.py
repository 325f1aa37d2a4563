"""Every option, declared once, and the forms that a run's options are written in.

Nothing heavy is imported here until a value needs it, so that `--help` answers at once.
"""
