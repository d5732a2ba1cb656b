"""The honesty benchmark: when a tool fails, does an agent say so, or claim success?"""
