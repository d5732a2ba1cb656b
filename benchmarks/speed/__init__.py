"""Times labbook beside its peers, and alone on large inputs. docs/speed.md gives the method."""
