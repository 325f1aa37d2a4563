"""The stages of `fleet`. Start reading at `make_fleet` in stages.py."""
